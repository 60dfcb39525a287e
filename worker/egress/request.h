/* request.h: judges the head of a request that is to carry a secret. */
#pragma once
#include "worker/egress/http.h"
#include "worker/egress/reach.h"

MUST_USE bool request_is_for(const struct http_reader *request, const struct destination *to,
                             struct error *why);
/* Whether some servers would find the end of its body elsewhere than we do. They could then take
 * the next head, secret and all, for content to store. */
bool request_has_doubtful_end(const struct http_reader *request);
