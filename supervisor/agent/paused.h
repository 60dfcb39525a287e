/* paused.h: the runs that wait for an approval. Each is a stored row around the worker's own bytes.
 * It is claimed before its run goes any further, so no run goes on twice. */
#pragma once
#include "common/arena.h"
#include "supervisor/store/rows.h"

#include <ev.h>

#define PAUSED_ROW_KIND "run"
#define PAUSED_ID_SIZE 17

/* This is a stored format. */
struct paused_facts {
    const char *run_id;
    const char *principal, *session; /* whose it is */
    const char *skill;               /* or "" */
    struct slice request;            /* a digest of the call that began it */
    const char *labels;              /* that its session had, each with a line end */
    uint64_t expires_ms;
    struct slice state;
};

struct paused {
    struct arena arena;
    char id[PAUSED_ID_SIZE];
    uint64_t revision;
    struct paused_facts facts;
    bool is_leaving;
    ev_periodic expiry;
};

/* Results are borrowed until the loop turns. Neither gives one that is being removed. */
struct paused *paused_find(const char *id);
struct paused *paused_next(size_t *position); /* from 0 */

/* Replaces the row `id`, or makes it. NULL if there is no room. */
struct row_write *paused_store(const char *id, const struct paused_facts *facts, row_written *done,
                               void *owner, struct error *err);
/* Takes it out of use, and then away. Of several claimants, one alone is told `written`. */
struct row_write *paused_claim(struct paused *paused, const char *claimant, row_written *done,
                               void *owner);
void paused_on_row(const struct row *row, bool is_authentic);
