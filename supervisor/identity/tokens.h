/* tokens.h: what the identity worker has said of each token, kept by digest. A token is never read
 * here. Its text is kept so that it can be asked about again while a stream or a session rests on
 * it. */
#pragma once
#include "supervisor/calls/call.h"

/* Borrowed. NULL either fills `err`, or has left the call waiting to come to the gate again. */
struct caller *tokens_authenticate(struct call *call, const struct message_open *open,
                                   struct error *err);

/* The good token that this caller is, or that its session goes back to; or NULL. For identity
 * alone. */
const char *tokens_text_behind(const struct caller *caller);

/* The rest are for the link. False if the answer is malformed. */
MUST_USE bool tokens_on_bearer(uint64_t id, const struct message_bearer *bearer, struct error *err);
enum doubt {
    DOUBT_ANSWERS,
    DOUBT_ANSWERS_AND_QUESTIONS /* the worker has forgotten those that were out */
};
void tokens_doubt_all(enum doubt doubt);
void tokens_end_all(void);
