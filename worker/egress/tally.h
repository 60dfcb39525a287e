/* tally.h: what the supervisor is told of one passage. Each new thing goes at once; repeats, and
 * whatever is past the bound, are counted and go at the end of the period. */
#pragma once
#include "common/arena.h"
#include "common/ipc/egress.h"

#include <ev.h>

struct tally {
    uint64_t passage;
    struct arena arena;
    struct message_egress_event *seen; /* each with the count that is still untold */
    size_t seen_count;
    uint64_t others[EGRESS_VERDICT_COUNT];
    ev_timer period;
};

/* `tally` starts zeroed, but for `passage`. */
void tally_add(struct tally *tally, struct message_egress_event event);
/* Tells what is still untold. It may be used again afterwards. */
void drop_tally(struct tally *tally);
