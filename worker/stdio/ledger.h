/* ledger.h: requests that have not been answered, by the ids that their maker gave them. A ledger
 * that TAILQ_INIT has set is empty. */
#pragma once
#include "common/buffer.h"

#include <sys/queue.h>

struct debt {
    uint64_t post;    /* the wire's number for the line that carried it */
    bool is_batched;  /* with the others of that post */
    bool is_standing; /* it lasts until it is cancelled, so no answer is ever due */
    struct buffer id; /* JSON */
    TAILQ_ENTRY(debt) link;
};
TAILQ_HEAD(ledger, debt);

struct debt *ledger_add(struct ledger *ledger, struct slice id, uint64_t post);
/* Removes the oldest with that id, and returns its post; or 0. */
uint64_t ledger_settle(struct ledger *ledger, struct slice id);
bool ledger_has_due(const struct ledger *ledger);
/* Removes all of one post, and adds their answer: `error`, a JSON object, under each id. */
void ledger_default(struct ledger *ledger, uint64_t post, struct slice error,
                    struct buffer *answer);
