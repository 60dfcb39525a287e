/* oauth2.h: the kinds of value that only `auth.oauth2` has, and what must hold between its keys. */
#pragma once
#include "common/settings/config.h"
#include "common/settings/table.h"

extern const struct setting_type as_safe_url;      /* const char *: https, unless on loopback */
extern const struct setting_type as_key_set;       /* struct slice: the file's bytes */
extern const struct setting_type as_client_secret; /* const char * */
extern const struct setting_type as_scope_names;   /* struct strings */
extern const struct setting_type as_claim_map;     /* struct strings: theirs, ours, and so on */

/* Once every key has been read. Supplies the lists that were not given. */
void oauth2_settle(struct config *config, const struct reading *reading);
