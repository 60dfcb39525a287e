/* request.h: a call's request that the supervisor gathers whole, as opaque bytes. */
#pragma once
#include "supervisor/calls/call.h"

/* Zeroed is empty. */
struct held_request {
    struct buffer bytes;
    struct inflow inflow;
};

/* Takes the entry's MSG_DATA, and gives it credit. It is whole once `request_left` is 0. */
void request_hold(struct held_request *request, struct call *call, struct slice bytes);
