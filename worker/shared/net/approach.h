/* approach.h: connects to the first of a host's addresses that answers. */
#pragma once
#include "worker/shared/net/resolver.h"

#include <ev.h>

#define APPROACH_PATIENCE_S 30.0

struct approach {
    struct resolved candidates;
    size_t tried; /* the last of these is the one that `fd` leads to */
    uint16_t port;
    int fd; /* the owner may take it */
    /* `failure` is 0, or the last address's errno. It may run inside the two functions that try. */
    void (*done)(struct approach *approach, int failure);
    ev_io ready;
    ev_timer patience;
};

void approach_init(struct approach *approach, void (*done)(struct approach *, int failure));
void approach_try_all(struct approach *approach);
/* Gives up on the present address, for that reason. */
void approach_try_next(struct approach *approach, int failure);
/* Waits for `fd`, and tries the next address if that takes too long. */
void approach_await(struct approach *approach, void (*callback)(struct ev_loop *, ev_io *, int),
                    int event, double seconds);
void approach_hang_up(struct approach *approach);
