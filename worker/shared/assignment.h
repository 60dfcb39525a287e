/* assignment.h: what every server's worker does with a call that is handed to it: it keeps the
 * start, gathers the request, and holds what of the ending must wait for credit. */
#pragma once
#include "common/ipc/flow.h"

/* The copy borrows from `room`, which has assignment_room bytes. */
size_t assignment_room(const struct message_start *start);
struct message_start assignment_keep_start(const struct message_start *start, char *room);

/* Adds a MSG_DATA to a request of `size` bytes, which must have room for it. True once it is whole.
 */
bool assignment_receive(uint64_t call, size_t size, struct slice bytes, struct buffer *request,
                        struct inflow *flow);

/* Zeroed, nothing is held. */
struct held_ending {
    struct buffer bytes; /* the rest of the result, then MSG_END's fields */
    size_t result_size;
};

/* Keeps `outcome`, and what `flow` has not sent of `result`. */
void ending_hold(struct held_ending *held, struct outflow *flow, struct slice result,
                 struct outcome outcome);
/* Sends what credit allows. True once MSG_END has gone. */
bool ending_send(uint64_t call, struct outflow *flow, struct slice result, struct outcome outcome);
bool ending_send_held(uint64_t call, struct outflow *flow, const struct held_ending *held);
