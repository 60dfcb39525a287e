/* first_keys.h: the keys `admin` and `agent`, made once, in files of the state folder. */
#pragma once
#include "common/settings/config.h"

/* Makes those that have never existed. `on_stored` runs as each one starts to work. Of several
 * nodes, only the one that made a key has its file. */
void first_keys_make(void (*on_stored)(void), void (*on_failure)(const char *why));
bool first_keys_exist(void);
