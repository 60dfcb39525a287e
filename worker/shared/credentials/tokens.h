/* tokens.h: the tokens that this worker has fetched: the backend's own from its token endpoint, and
 * callers' from identity. However many requests wait for one, it is asked for once. */
#pragma once
#include "worker/shared/credentials/keyring.h"

#include <sys/queue.h>

#define MAX_KEPT_TOKENS 4096
#define MAX_KEPT_TOKEN_BYTES MiB(16)

struct token {
    const char *text;
    uint64_t serial; /* never 0, and never used twice */
};

struct token_wait {
    /* Runs from the loop, with either. The token is borrowed until it returns. */
    void (*on_over)(struct token_wait *wait, const struct token *token, const struct error *why);
    uint64_t call;
    struct fetch *fetch; /* NULL unless it waits */
    TAILQ_ENTRY(token_wait) link;
};

/* One that is not about to expire, borrowed for now; or NULL. */
const struct token *tokens_find(const struct credential *credential, const struct behalf *behalf);
/* For a caller's token, `behalf` must have a call. */
void tokens_await(const struct credential *credential, const struct behalf *behalf,
                  struct token_wait *wait);
void tokens_stop_waiting(struct token_wait *wait); /* may be repeated */
/* The service has refused it. It stays masked. */
void tokens_spurn(uint64_t serial);
