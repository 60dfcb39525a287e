#include "supervisor/backends/lane.h"

#include <ev.h>
#include <stdlib.h>

static TAILQ_HEAD(, lane) held_up = TAILQ_HEAD_INITIALIZER(held_up);
static size_t shared_limit, running;

struct lane *lane_new(void) {
    struct lane *lane = allocate(sizeof *lane);
    TAILQ_INIT(&lane->queue);
    return lane_hold(lane);
}

struct lane *lane_hold(struct lane *lane) {
    lane->references++;
    return lane;
}

void drop_lane(struct lane **pointer) {
    struct lane *lane = take(*pointer);
    if (lane && --lane->references == 0)
        free(lane);
}

static void begin(struct turn *turn) {
    turn->is_running = true;
    turn->lane->running++;
    running++;
}

static void set_held_up(struct lane *lane, bool is_held_up) {
    if (is_held_up && !lane->is_held_up)
        TAILQ_INSERT_TAIL(&held_up, lane, link);
    else if (!is_held_up && lane->is_held_up)
        TAILQ_REMOVE(&held_up, lane, link);
    lane->is_held_up = is_held_up;
}

static bool wants_to_run(const struct lane *lane) {
    return lane->waiting > 0 && lane->running < lane->limit;
}

static void leave_queue(struct turn *turn) {
    TAILQ_REMOVE(&turn->lane->queue, turn, link);
    turn->lane->waiting--;
}

static void grant_turns(struct ev_loop *loop UNUSED, ev_timer *watcher UNUSED, int events UNUSED) {
    for (struct lane *lane; running < shared_limit && (lane = TAILQ_FIRST(&held_up));) {
        struct turn *turn = TAILQ_FIRST(&lane->queue);
        leave_queue(turn);
        begin(turn);
        set_held_up(lane, false);
        set_held_up(lane, wants_to_run(lane));
        turn->on_granted(turn);
    }
}

static void grant_soon(void) {
    static ev_timer granting = { .cb = grant_turns }; /* never started: only fed */
    if (running < shared_limit && !TAILQ_EMPTY(&held_up))
        ev_feed_event(EV_DEFAULT, &granting, EV_CUSTOM);
}

static void reconsider(struct lane *lane) {
    set_held_up(lane, wants_to_run(lane));
    grant_soon();
}

void lane_set_limit(struct lane *lane, size_t limit) {
    lane->limit = limit;
    reconsider(lane);
}

void lanes_set_shared_limit(size_t limit) {
    shared_limit = limit;
    grant_soon();
}

bool turn_request(struct turn *turn, struct lane *lane) {
    turn->lane = lane;
    if (lane->running < lane->limit && running < shared_limit && TAILQ_EMPTY(&held_up)) {
        begin(turn);
        return true;
    }
    TAILQ_INSERT_TAIL(&lane->queue, turn, link);
    lane->waiting++;
    reconsider(lane);
    return false;
}

void turn_end(struct turn *turn) {
    if (!turn->lane)
        return;
    if (turn->is_running) {
        turn->lane->running--;
        running--;
    } else {
        leave_queue(turn);
    }
    reconsider(take(turn->lane));
}
