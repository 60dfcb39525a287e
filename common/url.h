/* url.h: the little that is asked of a URL where no HTTP library is linked. */
#pragma once
#include "common/slice.h"

/* Its scheme and authority. */
struct slice url_origin(const char *url);
bool url_is_https(const char *url);
/* Whether it is http or https, and its host is plainly this machine. */
bool url_is_local(const char *url);
/* `host` is a name, or an address without brackets. */
bool host_is_loopback(const char *host);
