#include "supervisor/approvals/scrutiny.h"

#include "common/json/write.h"
#include "common/text.h"
#include "supervisor/calls/record.h"

static struct scrutiny *scrutiny_of(struct errand *errand) {
    return OWNER_OF(errand, struct scrutiny, errand);
}

static void on_prepared(struct errand *errand, const struct outcome *outcome) {
    struct scrutiny *scrutiny = scrutiny_of(errand);
    struct call *call = scrutiny->response.call;
    if (outcome->error) {
        call_finish(call, outcome);
        return;
    }
    drop_buffer(&scrutiny->request.bytes);
    scrutiny->request.bytes = errand->result;
    errand->result = (struct buffer){ 0 };
    struct slice rest = buffer_slice(&scrutiny->request.bytes);
    if (record_read(prepared_call_layout, &rest, &scrutiny->prepared))
        scrutiny->next(scrutiny);
    else
        call_fail(call, ERR_INTERNAL, "the check of the arguments gave no usable answer");
}

static void prepare_when_whole(struct scrutiny *scrutiny) {
    struct call *call = scrutiny->response.call;
    if (call->request_left > 0)
        return;
    struct run_order order = run_order_for(call);
    order.only_prepares = true;
    errand_start(&scrutiny->errand, order, buffer_slice(&scrutiny->request.bytes), on_prepared);
}

void scrutiny_begin(struct call *call, size_t size, scrutiny_step *next) {
    struct scrutiny *scrutiny = response_begin(call, size);
    scrutiny->next = next;
    prepare_when_whole(scrutiny);
}

void scrutiny_on_message(struct call *call, const struct message *message) {
    struct scrutiny *scrutiny = call->work;
    if (message->type == MSG_DATA) {
        request_hold(&scrutiny->request, call, message->bytes);
        prepare_when_whole(scrutiny);
    } else if (message->type == MSG_REPLY) {
        errand_reply(call, message);
    } else {
        response_on_message(call, message);
    }
}

void scrutiny_stop(struct call *call) {
    struct scrutiny *scrutiny = call->work;
    drop_preview(&scrutiny->preview);
    drop_errand(&scrutiny->errand);
    errand_leave(call);
    drop_buffer(&scrutiny->request.bytes);
    drop_buffer(&scrutiny->hook_input);
    response_stop(call);
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[VERDICT_COUNT] = { "deny", "allow", "ask", "approve" };
    return names[verdict];
}

static void record_verdict(const struct scrutiny *scrutiny) {
    const struct call *call = scrutiny->response.call;
    scoped(buffer) struct buffer members = { 0 };
    put_text(&members, "req_id", call->req_id);
    put_text(&members, "caller", call->caller->name);
    put_text(&members, "method", "guardrail");
    put_text(&members, "tool_name", call->tool->declared->name);
    put_text(&members, "status", verdict_name(scrutiny->verdict));
    put_text(&members, "phase", scrutiny->phase);
    put_unless_empty(&members, "message", slice_of(scrutiny->reason));
    record_step(scrutiny->verdict == VERDICT_DENY ? LEVEL_WARN : LEVEL_INFO, "guardrail",
                buffer_slice(&members), scrutiny->hook_log);
}

/* Only a hook that exited with 0, as its sandbox reports, can give anything but a denial. */
static void on_hook_done(struct errand *errand, const struct outcome *outcome) {
    struct scrutiny *scrutiny = scrutiny_of(errand);
    struct call *call = scrutiny->response.call;
    struct slice said = buffer_slice(&errand->result);
    if (!outcome->error && said.size == 1 && (unsigned char)said.data[0] < VERDICT_COUNT) {
        scrutiny->verdict = (unsigned char)said.data[0];
        scrutiny->reason = arena_copy(&call->arena, utf8_head(slice_of(outcome->message), KiB(1)));
        scrutiny->hook_log = arena_copy(&call->arena, slice_of(outcome->log));
    } else {
        scrutiny->verdict = VERDICT_DENY;
        scrutiny->reason = "it gave no verdict; the gateway's log says why";
        scrutiny->hook_log = arena_format(&call->arena, "%s\n%s", outcome->message, outcome->log);
    }
    if (scrutiny->verdict == VERDICT_APPROVE && !call->tool->declared->hook_may_approve)
        scrutiny->verdict = VERDICT_ALLOW;
    record_verdict(scrutiny);
    scrutiny->next(scrutiny);
}

void scrutiny_ask_hook(struct scrutiny *scrutiny, const char *phase, struct slice preview,
                       const char *approved_by, scrutiny_step *next) {
    const struct call *call = scrutiny->response.call;
    if (!call->tool->hook) {
        scrutiny->verdict = VERDICT_ALLOW;
        next(scrutiny);
        return;
    }
    struct buffer *input = &scrutiny->hook_input;
    input->size = 0;
    buffer_add_byte(input, '{');
    put_text(input, "req_id", call->req_id);
    put_text(input, "tool", call->tool->declared->name);
    put_json(input, "arguments", scrutiny->prepared.arguments);
    put_text(input, "caller", call->caller->name);
    put_text(input, "session", call->caller->session);
    put_text(input, "phase", phase);
    put_json(input, "preview", preview.data ? preview : SLICE("null"));
    put_text(input, "approved_by", approved_by);
    buffer_add_byte(input, '}');

    scrutiny->phase = phase;
    scrutiny->next = next;
    struct run_order order = { call->tool->hook, call->registry,
                               .session = call->caller->principal->tenancy,
                               .caller = call->caller };
    memcpy(order.req_id, call->req_id, sizeof order.req_id);
    errand_start(&scrutiny->errand, order, buffer_slice(input), on_hook_done);
}

bool scrutiny_ends_if_denied(struct scrutiny *scrutiny) {
    struct call *call = scrutiny->response.call;
    if (scrutiny->verdict != VERDICT_DENY)
        return false;
    const char *message = arena_format(&call->arena, "a guardrail denied this call%s%s",
                                       scrutiny->reason[0] ? ": " : "", scrutiny->reason);
    call_finish(call,
                &(struct outcome){ ERR_GUARDRAIL_DENIED, message, .log = scrutiny->hook_log });
    return true;
}

bool scrutiny_may_show_all(const struct scrutiny *scrutiny) {
    const struct call *call = scrutiny->response.call;
    return call->caller->is_administrator ||
           (!call->tool->declared->dangerous && scrutiny->verdict != VERDICT_ASK);
}

static void on_previewed(void *owner) {
    struct scrutiny *scrutiny = owner;
    struct call *call = scrutiny->response.call;
    struct outcome outcome = scrutiny->preview->dossier.outcome;
    if (!outcome.error) {
        scrutiny->next(scrutiny);
        return;
    }
    if (outcome.error == ERR_TOOL_FAILED && !scrutiny->preview->error_is_ours &&
        !scrutiny_may_show_all(scrutiny)) {
        outcome.log = arena_format(&call->arena, "%s\n%s", outcome.message, outcome.log);
        outcome.message = "the command failed in its dry run, so there is nothing to approve; "
                          "what it said is in the gateway's log";
    }
    call_finish(call, &outcome);
}

void scrutiny_preview(struct scrutiny *scrutiny, const char *id, scrutiny_step *next) {
    drop_preview(&scrutiny->preview);
    scrutiny->next = next;
    preview_start(&scrutiny->preview, scrutiny->response.call, &scrutiny->prepared, id,
                  on_previewed, scrutiny);
}

void scrutiny_answer(struct scrutiny *scrutiny, enum answer_status status,
                     const struct outcome *outcome, struct slice result) {
    struct response *response = &scrutiny->response;
    response->call->status = status;
    response->outcome = outcome_copy(outcome, &response->call->arena);
    if (outcome_has_result(outcome))
        buffer_add(&response->bytes, result);
    response_send(response, NULL);
}
