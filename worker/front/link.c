#include "worker/front/link.h"

#include "common/map.h"
#include "worker/front/budget.h"
#include "worker/shared/worker.h"

#include <assert.h>

static struct map open_calls;
static struct budget large_results = { .limit = MiB(256) };

void link_open(struct link_call *call, struct message_open open, struct slice request) {
    static uint64_t last_id;
    call->id = ++last_id;
    call->request = request;
    open.size = request.size;
    map_put(&open_calls, MAP_KEY(call->id), call);
    CHANNEL_SEND(supervisor, MSG_OPEN, call->id, .open = open);
    outflow_send(&call->outflow, supervisor, call->id, request);
}

void link_cancel(struct link_call *call) {
    if (!call->id || call->is_cancelled)
        return;
    call->is_cancelled = true;
    CHANNEL_SEND(supervisor, MSG_CANCEL, call->id);
}

void link_count_copy(struct link_call *call, size_t size) {
    if (size > SMALL_MESSAGE_BYTES)
        budget_set(&large_results, &call->held, call->held + size);
}

static void drop_result(struct link_call *call) {
    drop_buffer(&call->result);
    budget_set(&large_results, &call->held, 0);
}

/* A result that finds no room is still taken and thrown away, so that its call ends as it would. */
static void on_data(struct link_call *call, struct slice bytes) {
    size_t size = call->result.size + bytes.size;
    if (size > SMALL_MESSAGE_BYTES && !budget_claim(&large_results, &call->held, size)) {
        call->lost_result = true;
        drop_result(call);
    }
    if (!call->lost_result)
        buffer_add(&call->result, bytes);
    inflow_consumed(&call->inflow, supervisor, call->id, bytes.size);
}

static bool on_credit(struct link_call *call, uint64_t size, struct error *err) {
    if (!outflow_credit(&call->outflow, size))
        return fail(err, ERR_PROTOCOL, "the supervisor gave credit for bytes that were not sent");
    if (!call->is_cancelled)
        outflow_send(&call->outflow, supervisor, call->id, call->request);
    return true;
}

static void on_answer(struct link_call *call, struct message_answer answer) {
    map_remove(&open_calls, MAP_KEY(call->id));
    call->id = 0;
    if (call->lost_result && !answer.outcome.error)
        answer.outcome = (struct outcome){
            .error = ERR_OVERLOADED,
            .message = "the call ran, but its result was dropped: too many large results are "
                       "waiting for their clients to read them",
        };
    if (answer.outcome.error)
        drop_result(call);
    call->on_answer(call, &answer);
}

bool link_on_message(const struct message *message, struct error *err) {
    struct link_call *call = map_get(&open_calls, MAP_KEY(message->id));
    if (!call)
        return true;
    switch (message->type) {
    case MSG_DATA: on_data(call, message->bytes); return true;
    case MSG_CREDIT: return on_credit(call, message->number, err);
    case MSG_ANSWER: on_answer(call, message->answer); return true;
    default:
        return fail(err, ERR_PROTOCOL, "the supervisor sent %s, which no call asked for",
                    message_rules[message->type].name);
    }
}

void drop_link_call(struct link_call *call) {
    assert(!call->id);
    drop_result(call);
    *call = (struct link_call){ 0 };
}
