#include "worker/egress/tally.h"

#include "worker/shared/worker.h"

static void tell(const struct tally *tally, struct message_egress_event event) {
    if (event.count > 0)
        CHANNEL_SEND(supervisor, MSG_PASSAGE_EVENT, tally->passage, .egress_event = event);
}

void drop_tally(struct tally *tally) {
    ev_timer_stop(EV_DEFAULT, &tally->period);
    for (size_t i = 0; i < tally->seen_count; i++)
        tell(tally, tally->seen[i]);
    for (uint64_t verdict = 0; verdict < EGRESS_VERDICT_COUNT; verdict++)
        tell(tally, (struct message_egress_event){ verdict, .count = tally->others[verdict] });
    drop_arena(&tally->arena);
    *tally = (struct tally){ .passage = tally->passage };
}

static void on_period_over(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    drop_tally(OWNER_OF(timer, struct tally, period));
}

static bool is_same(const struct message_egress_event *a, const struct message_egress_event *b) {
    return a->verdict == b->verdict && a->port == b->port && strcmp(a->host, b->host) == 0 &&
           strcmp(a->address, b->address) == 0 && strcmp(a->reason, b->reason) == 0;
}

/* Refusals have only half of the room, so that a flood of them cannot hide a connection. */
static bool has_room_for(const struct tally *tally, enum egress_verdict verdict) {
    size_t alike = 0;
    for (size_t i = 0; i < tally->seen_count; i++)
        alike += (tally->seen[i].verdict == EGRESS_CONNECTED) == (verdict == EGRESS_CONNECTED);
    return alike < MAX_EGRESS_EVENTS / 2;
}

void tally_add(struct tally *tally, struct message_egress_event event) {
    if (tally->seen_count == 0) {
        ev_timer_init(&tally->period, on_period_over, EGRESS_PERIOD_S, 0);
        ev_timer_start(EV_DEFAULT, &tally->period);
    }
    for (size_t i = 0; i < tally->seen_count; i++)
        if (is_same(&tally->seen[i], &event)) {
            tally->seen[i].count++;
            return;
        }
    if (!has_room_for(tally, event.verdict)) {
        tally->others[event.verdict]++;
        return;
    }
    struct arena *arena = &tally->arena;
    *ARENA_PUSH(arena, tally->seen, tally->seen_count) = (struct message_egress_event){
        .verdict = event.verdict,
        .host = arena_copy(arena, slice_of(event.host)),
        .port = event.port,
        .address = arena_copy(arena, slice_of(event.address)),
        .reason = arena_copy(arena, slice_of(event.reason)),
    };
    event.count = 1;
    tell(tally, event);
}
