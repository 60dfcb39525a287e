#include "worker/agent/run.h"
#include "worker/shared/timers.h"

#define LONGEST_PATIENCE_MS 5000

static void send_request(struct gate_call *call);

static void on_pause_over(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct gate_call *call = OWNER_OF(timer, struct gate_call, pause);
    if (!call->run->is_over)
        send_request(call);
}

static bool is_briefly_limited(const struct message_answer *answer) {
    return answer->outcome.error == ERR_RATE_LIMITED && answer->retry_after_ms > 0 &&
           answer->retry_after_ms <= LONGEST_PATIENCE_MS;
}

static void on_answer(struct link_call *link, const struct message_answer *given) {
    struct gate_call *call = OWNER_OF(link, struct gate_call, link);
    struct message_answer answer = *given;
    struct slice *detail = &answer.outcome.detail;
    struct error ignored;
    if (detail->size == 0 || !span_scan(*detail, detail, &ignored))
        *detail = (struct slice){ 0 };
    call->run->open_calls--;
    if (call->run->is_over) {
        agent_collect(call->run);
    } else if (is_briefly_limited(&answer)) {
        ev_init(&call->pause, on_pause_over);
        timer_restart(&call->pause, seconds_of(answer.retry_after_ms));
    } else {
        call->then(call, &answer);
    }
}

static void on_event(struct link_call *link, struct slice event) {
    struct gate_call *call = OWNER_OF(link, struct gate_call, link);
    if (!call->run->is_over)
        steps_relay(call->run, call->open.name, event);
}

static void send_request(struct gate_call *call) {
    static const struct link_handlers handlers = { on_answer, .on_event = on_event };
    drop_link_call(&call->link);
    call->link.handlers = &handlers;
    call->run->open_calls++;
    link_open(&call->link, call->open, buffer_slice(&call->request));
}

void gate_call_open(struct gate_call *call, struct run *run, struct message_open open,
                    gate_answered *then) {
    open.entry = ENTRY_AGENT;
    open.parent = run->id;
    call->run = run;
    call->open = open;
    call->then = then;
    send_request(call);
}

void drop_gate_call(struct gate_call *call) {
    ev_timer_stop(EV_DEFAULT, &call->pause);
    drop_link_call(&call->link);
    drop_buffer(&call->request);
}
