/* lane.h: turns to run a command. Each tool has a limit and a queue, all tools share a further
 * limit, and tools that wait for that one take turns. A lane outlives reloads. */
#pragma once
#include "supervisor/access/bucket.h"

#include <sys/queue.h>

#define MAX_WAITING_CALLS 1024

struct turn {
    TAILQ_ENTRY(turn) link;
    struct lane *lane; /* NULL before turn_request and after turn_end */
    bool is_running;
    void (*on_granted)(struct turn *turn); /* may end the turn */
};

struct lane {
    unsigned references;
    struct bucket bucket; /* the tool's rate limit */
    size_t limit, running, waiting;
    TAILQ_HEAD(, turn) queue;
    TAILQ_ENTRY(lane) link;
    bool is_held_up; /* by the shared limit alone */
};

struct lane *lane_new(void);
struct lane *lane_hold(struct lane *lane);
void drop_lane(struct lane **pointer);
void lane_set_limit(struct lane *lane, size_t limit);
void lanes_set_shared_limit(size_t limit);

/* True if it may run now. Otherwise on_granted runs later, from the loop. */
bool turn_request(struct turn *turn, struct lane *lane);
void turn_end(struct turn *turn);
