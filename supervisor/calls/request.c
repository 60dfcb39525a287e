#include "supervisor/calls/request.h"

#include "supervisor/entries/entrance.h"

void request_hold(struct held_request *request, struct call *call, struct slice bytes) {
    buffer_add(&request->bytes, bytes);
    inflow_consumed(&request->inflow, call->entrance->channel, call->entrance_id, bytes.size);
    call->request.in_flight = request->inflow.owed;
}
