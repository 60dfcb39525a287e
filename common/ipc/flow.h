/* flow.h: a call's request or result as a stream of bounded frames, paced by the receiver's
 * credit, so that a large or stalled call delays no other on the same channel. Zeroed is ready. */
#pragma once
#include "common/ipc/channel.h"

struct outflow {
    size_t sent;      /* of the body */
    size_t in_flight; /* bytes for which no credit has come back */
};

/* Sends as much more of `body` as credit allows. True once all of it has gone. */
bool outflow_send(struct outflow *flow, struct channel *channel, uint64_t call, struct slice body);
/* Progress is not worth waiting for: without credit, the event is dropped. */
void outflow_send_event(struct outflow *flow, struct channel *channel, uint64_t call,
                        struct slice event);
/* Counts bytes that are passed on. False if the sender had no credit for them. */
MUST_USE bool outflow_spend(struct outflow *flow, size_t size);
/* Takes a MSG_CREDIT. False if it gives back more than was sent. */
MUST_USE bool outflow_credit(struct outflow *flow, uint64_t size);

struct inflow {
    size_t owed; /* bytes consumed, for which no credit has been sent yet */
};

/* Call it for each MSG_DATA and MSG_EVENT once its bytes are dealt with. */
void inflow_consumed(struct inflow *flow, struct channel *channel, uint64_t call, size_t size);
