#include "worker/front/people.h"

#include "common/json/write.h"
#include "worker/front/methods.h"

enum {
    LIST_ALL,
    LIST_ID
};

enum {
    DECIDE_ID,
    DECIDE_DECISION,
    DECIDE_REASON,
    DECIDE_FOR_MS
};

/* The operation's result is an object, whose members become those of ours. */
static bool put_members(struct invocation *invocation, const struct message_answer *answer UNUSED,
                        struct error *err) {
    struct slice object;
    if (!invocation_data(invocation, &object, err))
        return false;
    splice_insert(&invocation->reply, slice_after(slice_head(object, object.size - 1), 1));
    return true;
}

static bool put_list_of_one(struct invocation *invocation,
                            const struct message_answer *answer UNUSED, struct error *err) {
    struct slice approval;
    if (!invocation_data(invocation, &approval, err))
        return false;
    put_json(&invocation->reply.text, "approvals", SLICE("["));
    splice_insert(&invocation->reply, approval);
    buffer_add_byte(&invocation->reply.text, ']');
    return true;
}

static const struct invocation_writer as_it_is = { .put_result = put_members };

static void list_approvals(struct invocation *invocation, const struct slice *given) {
    static const struct invocation_writer as_a_list = { .put_result = put_list_of_one };
    scoped(buffer) struct buffer id = { 0 };
    span_unescape(given[LIST_ID], &id);
    struct admin_request request = { .name = buffer_text(&id),
                                     .all = slice_is(given[LIST_ALL], "true"),
                                     .detailed = true };
    if (id.size > 0)
        invocation_administer(invocation, "approval.show", &request, &as_a_list);
    else
        invocation_administer(invocation, "approval.list", &request, &as_it_is);
}

static void decide_approval(struct invocation *invocation, const struct slice *given) {
    bool approves = span_is(given[DECIDE_DECISION], "approve");
    if (!approves && given[DECIDE_FOR_MS].data) {
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "\"for_ms\" goes only with the decision \"approve\"");
        return;
    }
    scoped(buffer) struct buffer id = { 0 };
    scoped(buffer) struct buffer reason = { 0 };
    span_unescape(given[DECIDE_ID], &id);
    span_unescape(given[DECIDE_REASON], &reason);
    struct admin_request request = { .name = buffer_text(&id),
                                     .reason = buffer_text(&reason),
                                     .expires_ms = parameter_number(given[DECIDE_FOR_MS]) };
    invocation_administer(invocation, approves ? "approval.approve" : "approval.deny", &request,
                          &as_it_is);
}

static bool is_decision(struct slice value) {
    return span_is(value, "approve") || span_is(value, "deny");
}

static bool is_reason(struct slice value) {
    return parameter_is_text(value, MAX_ADMIN_REASON_BYTES);
}

/* How long a grant may last is the gate's to say. */
static bool is_lifetime(struct slice value) {
    return parameter_number(value) > 0 && parameter_number(value) < UINT64_MAX;
}

static const struct method methods[] = {
    { "list_approvals", list_approvals,
      .parameters = {
          [LIST_ALL] = { "all", "true or false", .accepts = parameter_is_boolean },
          [LIST_ID] = { "approval_id", APPROVAL_ID_FORM, .accepts = parameter_is_approval_id },
      } },
    { "decide_approval", decide_approval,
      .parameters = {
          [DECIDE_ID] = { "approval_id", APPROVAL_ID_FORM, parameter_is_approval_id, .is_required = true },
          [DECIDE_DECISION] = { "decision", "\"approve\" or \"deny\"", is_decision, .is_required = true },
          [DECIDE_REASON] = { "reason", "a string of at most 1 KiB, without NUL", .accepts = is_reason },
          [DECIDE_FOR_MS] = { "for_ms", "a whole number of milliseconds, from 1 up to 30 days", .accepts = is_lifetime },
      } },
    { "call_tool", .served_at = "the agents' port" },
    { "list_tools", .served_at = "the agents' port" },
    { 0 },
};

void people_dispatch(struct invocation *invocation) {
    methods_dispatch(methods, invocation);
}
