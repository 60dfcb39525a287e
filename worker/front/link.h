/* link.h: the front's calls through the supervisor's gate. Knows nothing of HTTP or JSON. */
#pragma once
#include "common/ipc/flow.h"

/* Zeroed is ready. It must stay where it is from link_open until it is answered. */
struct link_call {
    /* Called once, from the loop. It may free the call, or drop it and open it again. */
    void (*on_answer)(struct link_call *call, const struct message_answer *answer);
    struct buffer result;

    uint64_t id; /* 0 unless it is open */
    struct slice request;
    struct outflow outflow;
    struct inflow inflow;
    size_t held;
    bool is_cancelled, lost_result;
};

/* `request` is borrowed until the answer, and gives `open.size`. */
void link_open(struct link_call *call, struct message_open open, struct slice request);
/* The answer still comes. Does nothing to a call that is not open. */
void link_cancel(struct link_call *call);
/* Counts `size` bytes that were made from the result against the bound on all results. */
void link_count_copy(struct link_call *call, size_t size);
/* Takes what the supervisor says about calls. */
MUST_USE bool link_on_message(const struct message *message, struct error *err);
void drop_link_call(struct link_call *call);
