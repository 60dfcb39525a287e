#include "worker/mcp/calls/enquiry.h"

#include "worker/mcp/calls/call.h"

#define PATIENCE_SECONDS 0.25

static LIST_HEAD(, forward) waiting;

bool enquiry_is_list(enum call_kind kind) {
    return kind == CALL_RESOURCE_LIST || kind == CALL_TEMPLATE_LIST || kind == CALL_PROMPT_LIST;
}

static enum list_kind list_of(const struct forward *call) {
    return call->start.kind == CALL_RESOURCE_LIST   ? LIST_RESOURCES
           : call->start.kind == CALL_TEMPLATE_LIST ? LIST_TEMPLATES
                                                    : LIST_PROMPTS;
}

static void answer(struct forward *call) {
    forward_end(call, offer_items(call->start.session, list_of(call)), (struct outcome){ 0 });
}

static void on_patience(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    answer(OWNER_OF(timer, struct forward, patience));
}

void enquiry_start(struct forward *call) {
    struct upstream *upstream = upstream_find(call->start.session);
    LIST_INSERT_HEAD(&waiting, call, peers);
    ev_init(&call->patience, on_patience);
    if (upstream && offer_await(upstream, list_of(call)))
        timer_restart(&call->patience, PATIENCE_SECONDS);
    else
        answer(call);
}

void enquiry_stop(struct forward *call) {
    if (!enquiry_is_list(call->start.kind))
        return;
    LIST_REMOVE(call, peers);
    ev_timer_stop(EV_DEFAULT, &call->patience);
}

void enquiries_on_listed(struct upstream *upstream, enum list_kind kind) {
    for (struct forward *call = LIST_FIRST(&waiting), *next; call; call = next) {
        next = LIST_NEXT(call, peers);
        if (list_of(call) == kind && upstream_find(call->start.session) == upstream)
            answer(call);
    }
}
