/* swap.h: HTTP between a tool and a host that may have a secret. Every message is read and written
 * anew, so the host sees just what was judged. A stand-in becomes the secret in a request's headers
 * and query, and nowhere that a host would store as content. Answers pass a screen. */
#pragma once
#include "worker/egress/hosts.h"

struct swap;

/* `to` is borrowed. With a `forwarder`, requests are addressed to that proxy, and its password is a
 * secret too; `served` may then be NULL. */
struct swap *swap_new(const struct destination *to, const struct served_host *served,
                      const struct message_egress_machine *forwarder);
/* Each adds to `out` what may go on. Empty `bytes` are the end. After false, cut the connection. */
MUST_USE bool swap_requests(struct swap *swap, struct slice bytes, struct buffer *out,
                            struct error *why);
MUST_USE bool swap_responses(struct swap *swap, struct slice bytes, struct buffer *out,
                             struct error *why);
void drop_swap(struct swap **pointer);
