/* lane.h: turns to run. Each tool has a lane, with a limit and a queue. All tools of one backend
 * share a road, with a further limit. Both outlive reloads. A free place goes to the waiting caller
 * that has gone longest without one, so nobody waits behind another's backlog. */
#pragma once
#include "supervisor/access/principal.h"
#include "supervisor/routing/vitals.h"

#include <ev.h>
#include <sys/queue.h>

#define MAX_WAITING_CALLS 2048

struct turn {
    TAILQ_ENTRY(turn) link;
    struct lane *lane; /* NULL before turn_request and after turn_end */
    struct road *road;
    struct principal *owner; /* borrowed; NULL is the gateway itself */
    struct queue *queue;     /* while it waits */
    bool is_running;
    void (*on_granted)(struct turn *turn); /* may end the turn */
};

struct lane {
    unsigned references;
    struct bucket bucket; /* the tool's rate limit */
    struct vitals vitals;
    size_t limit, running, waiting;
    TAILQ_HEAD(, queue) queues; /* one for each owner that waits */
    TAILQ_ENTRY(lane) link;
    struct road *held_up_by; /* if only that limit holds it up */
};

/* A zeroed one lets nothing run, and needs road_set_limit before any other use. */
struct road {
    size_t limit, running, waiting;
    TAILQ_HEAD(, lane) held_up;
    ev_timer granting; /* never started: only fed */
};

struct lane *lane_new(void);
struct lane *lane_hold(struct lane *lane);
void drop_lane(struct lane **pointer);
void lane_set_limit(struct lane *lane, size_t limit);
void road_set_limit(struct road *road, size_t limit);
/* Once no turn is on it. */
void drop_road(struct road *road);

/* True if it may run now. Otherwise on_granted runs later, from the loop. */
bool turn_request(struct turn *turn, struct lane *lane, struct road *road);
/* It runs now, whatever the limits, and counts against them. */
void turn_seize(struct turn *turn, struct lane *lane, struct road *road);
void turn_end(struct turn *turn);
