/* remote.h: how a server is reached over HTTP, as settings. */
#pragma once
#include "common/settings/table.h"

extern const struct setting_type as_endpoint, as_proxy; /* const char * */
extern const struct setting_type as_authorities;        /* struct slice: PEM */
/* const char *: "Name: value", each followed by a line end. The second may hold Accept. */
extern const struct setting_type as_headers, as_rest_headers;

bool has_control(struct slice text);
bool is_header_name(struct slice name);
/* Whether the gateway sets that header itself. */
bool header_is_the_transports(const char *name);
