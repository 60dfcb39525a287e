/* timers.h: one-shot timers on the default loop, and how long to set them for. */
#pragma once
#include "common/base.h"

#include <ev.h>

static inline double seconds_of(uint64_t milliseconds) {
    return (double)milliseconds / 1000;
}

/* Starts it afresh, whether or not it was running. */
static inline void timer_restart(ev_timer *timer, double seconds) {
    ev_timer_stop(EV_DEFAULT, timer);
    ev_timer_set(timer, seconds, 0);
    ev_timer_start(EV_DEFAULT, timer);
}

/* What has stood for so long, and then fails, starts its count of failures afresh. */
#define STEADY_SECONDS 10.0

/* The pause after so many failures in a row. */
static inline double pause_after(unsigned failures, double first, double longest) {
    return failures == 0 ? 0 : MIN(first * (1u << MIN(failures - 1, 20)), longest);
}
