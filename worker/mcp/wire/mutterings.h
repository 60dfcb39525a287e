/* mutterings.h: a child's standard error. Its lines go to the log, and its end is kept to explain a
 * failure. Zeroed is ready. */
#pragma once
#include "common/buffer.h"

struct mutterings {
    struct buffer recent, line, tail;
};

void mutterings_take(struct mutterings *mutterings, struct slice bytes);
/* The last lines, masked, until the next call. */
const char *mutterings_tail(struct mutterings *mutterings);
/* Logs a line that never got its end. */
void drop_mutterings(struct mutterings *mutterings);
