#include "common/ipc/flow.h"

/* An empty frame costs credit too, or any number of them could be queued. */
static size_t cost_of(size_t size) {
    return size + sizeof(struct frame_header);
}

bool outflow_spend(struct outflow *flow, size_t size) {
    if (cost_of(size) > CALL_WINDOW_BYTES - flow->in_flight)
        return false;
    flow->in_flight += cost_of(size);
    return true;
}

bool outflow_credit(struct outflow *flow, uint64_t size) {
    if (size == 0 || size > flow->in_flight)
        return false;
    flow->in_flight -= size;
    return true;
}

bool outflow_send(struct outflow *flow, struct channel *channel, uint64_t call, struct slice body) {
    while (flow->sent < body.size) {
        struct slice chunk =
            slice_head(slice_after(body, flow->sent), MAX_CHUNK_BYTES - cost_of(0));
        if (!outflow_spend(flow, chunk.size))
            return false;
        CHANNEL_SEND(channel, MSG_DATA, call, .bytes = chunk);
        flow->sent += chunk.size;
    }
    return true;
}

void outflow_send_event(struct outflow *flow, struct channel *channel, uint64_t call,
                        struct slice event) {
    if (outflow_spend(flow, event.size))
        CHANNEL_SEND(channel, MSG_EVENT, call, .bytes = event);
}

/* Credit goes back by half windows: a small call needs none, and a sender never starves, since
 * the other half holds its largest frame. */
void inflow_consumed(struct inflow *flow, struct channel *channel, uint64_t call, size_t size) {
    flow->owed += cost_of(size);
    if (flow->owed < CALL_WINDOW_BYTES / 2)
        return;
    CHANNEL_SEND(channel, MSG_CREDIT, call, .number = flow->owed);
    flow->owed = 0;
}
