#include "worker/shared/assignment.h"

#include "worker/shared/worker.h"

size_t assignment_room(const struct message_start *start) {
    return strlen(start->session) + strlen(start->masked_fields) + strlen(start->holder) +
           strlen(start->trace_state) + 4 + start->context.size;
}

static const char *keep_text(const char *text, char **room) {
    char *kept = *room;
    *room = stpcpy(kept, text) + 1;
    return kept;
}

struct message_start assignment_keep_start(const struct message_start *start, char *room) {
    struct message_start kept = *start;
    kept.session = keep_text(start->session, &room);
    kept.masked_fields = keep_text(start->masked_fields, &room);
    kept.holder = keep_text(start->holder, &room);
    kept.trace_state = keep_text(start->trace_state, &room);
    kept.context.data = memcpy(room, start->context.data, start->context.size);
    return kept;
}

bool assignment_receive(uint64_t call, size_t size, struct slice bytes, struct buffer *request,
                        struct inflow *flow) {
    if (request->size == 0)
        buffer_reserve(request, MIN(size, MiB(1)));
    buffer_add(request, bytes);
    if (request->size < size)
        inflow_consumed(flow, supervisor, call, bytes.size);
    return request->size == size;
}

void ending_hold(struct held_ending *held, struct outflow *flow, struct slice result,
                 struct outcome outcome) {
    buffer_reserve(&held->bytes, result.size + KiB(1));
    buffer_add(&held->bytes, slice_after(result, flow->sent));
    held->result_size = held->bytes.size;
    flow->sent = 0;
    record_write(message_rules[MSG_END].layout, &(struct message){ .end = outcome }, &held->bytes);
}

bool ending_send(uint64_t call, struct outflow *flow, struct slice result, struct outcome outcome) {
    if (!outflow_send(flow, supervisor, call, result))
        return false;
    CHANNEL_SEND(supervisor, MSG_END, call, .end = outcome);
    return true;
}

bool ending_send_held(uint64_t call, struct outflow *flow, const struct held_ending *held) {
    struct message end;
    struct slice all = buffer_slice(&held->bytes), fields = slice_after(all, held->result_size);
    return record_read(message_rules[MSG_END].layout, &fields, &end) &&
           ending_send(call, flow, slice_head(all, held->result_size), end.end);
}
