/* draws.h: takes tokens from a bucket that all nodes share, in one atomic step of the database.
 * Buckets are not durable: after a crash of the database, each is full again. */
#pragma once
#include "common/ipc/message.h"

#include <sys/queue.h>

struct draw {
    /* Set by its owner. `drawn` is NULL if the store went away first; a draw is never repeated. */
    void (*on_drawn)(struct draw *draw, const struct message_drawn *drawn);

    TAILQ_ENTRY(draw) link;
    uint64_t id; /* 0 unless an answer is awaited */
};

/* False if the store is not open. Otherwise on_drawn runs once, from the loop. */
MUST_USE bool draw_begin(struct draw *draw, const struct message_draw *wish);
void draw_abandon(struct draw *draw);

/* For store_link.c. */
void draws_on_drawn(uint64_t id, const struct message_drawn *drawn);
void draws_on_store_lost(void);
