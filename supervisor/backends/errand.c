#include "supervisor/backends/errand.h"

#include "supervisor/backends/exec_link.h"

static void send_input(struct errand *errand) {
    outflow_send(&errand->outflow, exec_link_channel(), errand->run.id, errand->input);
}

static bool on_message(struct run *run, const struct message *message, struct error *err) {
    struct errand *errand = OWNER_OF(run, struct errand, run);
    if (message->type == MSG_CREDIT && outflow_credit(&errand->outflow, message->number)) {
        send_input(errand);
        return true;
    }
    if (message->type == MSG_DATA && message->bytes.size <= MAX_RESULT_BYTES - errand->result.size)
        buffer_add(&errand->result, message->bytes);
    else if (message->type == MSG_EVENT && run->order.flags & OPEN_WANTS_EVENTS)
        errand->on_event(errand, message->bytes);
    else
        return fail(err, ERR_PROTOCOL, "its %s was more than the call allowed",
                    message_rules[message->type].name);
    inflow_consumed(&errand->inflow, exec_link_channel(), run->id, message->bytes.size);
    return true;
}

static void on_end(struct run *run, const struct outcome *outcome) {
    struct errand *errand = OWNER_OF(run, struct errand, run);
    errand->done(errand, outcome);
}

void errand_start(struct errand *errand, struct run_order order, struct slice input,
                  errand_done *done) {
    static const struct run_handlers handlers = { on_message, on_end };
    drop_errand(errand);
    *errand = (struct errand){ .on_event = errand->on_event, .input = input, .done = done };
    if (input.size > MAX_MESSAGE_BYTES) {
        done(errand,
             &(struct outcome){ ERR_TOO_LARGE, "its input would be over 16 MiB", .log = "" });
        return;
    }
    order.size = input.size;
    order.flags &= errand->on_event ? OPEN_WANTS_EVENTS : 0;
    if (run_start(&errand->run, &order, &handlers))
        send_input(errand);
}

void drop_errand(struct errand *errand) {
    run_stop(&errand->run);
    drop_buffer(&errand->result);
}
