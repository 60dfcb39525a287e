/* check.h: one token, from the supervisor's question to our one answer. */
#pragma once
#include "worker/identity/claims.h"

#include <sys/queue.h>

struct check {
    uint64_t id;
    unsigned source;
    bool was_good;
    bool has_waited;    /* for a round of the issuer's */
    const char *signer; /* as in struct message_bearer, while it is concluded */
    TAILQ_ENTRY(check) in_queue;
    struct exchange *exchange;
    char token[];
};
TAILQ_HEAD(check_queue, check);

void check_begin(uint64_t id, const struct message_token *token);
/* Goes on with those that waited for a round. */
void checks_resume(void);
/* Forgets them unanswered, as the supervisor expects after it has sent new settings. */
void checks_abandon(struct check_queue *queue);
void checks_abandon_waiting(void);

/* Each answers and frees it. `fresh_ms` is as in struct message_bearer. The second says whether the
 * token was good. */
void check_refuse(struct check *check, const struct error *why, uint64_t fresh_ms);
bool check_conclude(struct check *check, struct slice claims, enum claims_source source,
                    uint64_t fresh_ms);
