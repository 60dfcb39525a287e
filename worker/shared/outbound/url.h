/* url.h: URLs, read as libcurl will read them. The caller frees what these return. */
#pragma once
#include "common/slice.h"

/* `reference` as seen from `base`. NULL unless that makes an http or https URL. */
char *url_resolve(const char *base, struct slice reference);
/* Whether scheme, host and port are the same. */
bool url_shares_origin(const char *url, const char *other);
/* For a message: "host:port", and the URL without its credentials, query and fragment. */
char *url_address(const char *text);
char *url_for_showing(const char *text);
