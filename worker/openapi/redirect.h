/* redirect.h: the only redirects that are followed. A request that reads may be sent on to another
 * place within the same bounds, and so with the same credentials. */
#pragma once
#include "worker/shared/outbound/outbound.h"

#define MOST_REDIRECTS 5

/* Where the answer to a request for `url` sends it on to, if that is `bounds` or lies beneath it;
 * otherwise NULL. The caller frees it. */
char *redirect_target(const struct exchange *exchange, const char *url, const char *bounds);
