/* dialect_support.h: exchanges as their tests use them. JSON is written with ' for ". */
#pragma once
#include "tests/support/site.h"
#include "worker/shared/dialects/exchange.h"

#define CHAT (&chat_dialect)
#define RESPONSES (&responses_dialect)
#define MESSAGES (&messages_dialect)
#define EACH_DIALECT(name)                                                                         \
    for (const struct dialect *const *at_##name = all_dialects, *(name); ((name) = *at_##name);    \
         at_##name++)
extern const struct dialect *const all_dialects[];

const char *requoted(const char *json);
#define assert_holds(text, json) assert_contains((text), requoted(json))

/* What the provider is sent, or else "refused: MESSAGE". */
const char *sent_by_plan(struct exchange_plan plan, const char *body);
const char *sent(const struct dialect *caller, const struct dialect *provider, const char *body);

struct llm_exchange *open_exchange(const struct dialect *caller, const struct dialect *provider,
                                   const char *body);
/* With a request that any API takes, and that asks for usage. */
struct llm_exchange *plain_exchange(const struct dialect *caller, const struct dialect *provider,
                                    bool is_streamed);

/* Each line as an event. */
const char *as_events(const char *lines);
/* What the caller gets of a provider's JSON or stream, with an error event if that fails. With a
 * seed, a stream comes in random pieces. */
const char *relayed(struct llm_exchange *exchange, const char *answer, uint64_t *seed);
/* A reply or a stream of this API in short, or else "failed: MESSAGE":
 * think(TEXT) text(TEXT) call(ID NAME ARGUMENTS) stop=tools 11+7 */
const char *gist(const struct dialect *dialect, const char *answer);
/* JSON or a stream, mostly with one value swapped for one of another kind. */
const char *damaged(const char *text, uint64_t *seed);
