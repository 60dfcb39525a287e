/* seal.h: carries a provider's signature or encrypted reasoning through a client of another API. It
 * rides in that API's own field, as "toolgate:KIND:ID DATA", and needs no state. */
#pragma once
#include "common/buffer.h"
#include "worker/shared/dialects/neutral.h"

/* `native` is the kind that the field holds in its own API, which stays unwrapped. */
void seal_put(struct buffer *out, const char *key, const struct llm_part *thinking,
              enum llm_seal native);
void seal_read(struct llm_part *thinking, struct slice string, enum llm_seal native,
               struct arena *arena);

/* A request that is to pass through, without thinking that we wrapped on an earlier turn, which its
 * provider would refuse. That is `request` itself, or else the new contents of `spare`. */
struct slice seal_strip_foreign(struct slice request, struct buffer *spare);
