/* allowance.h: how often the issuer may be troubled. A zeroed allowance is whole. */
#pragma once
#include "common/base.h"

#include <time.h>

struct allowance {
    double whole_at; /* on the steady clock */
};

static inline double steady_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Takes one of `most`, of which one comes back every `interval` seconds. */
static inline bool allowance_take(struct allowance *allowance, unsigned most, double interval) {
    double now = steady_seconds(), owed = MAX(allowance->whole_at - now, 0);
    if (owed > (most - 1) * interval)
        return false;
    allowance->whole_at = now + owed + interval;
    return true;
}

static inline void allowance_give_back(struct allowance *allowance, double interval) {
    allowance->whole_at -= interval;
}
