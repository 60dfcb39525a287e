#include "worker/front/mcp/outcomes.h"

#include "common/json/write.h"
#include "worker/front/mcp/content.h"
#include "worker/front/mcp/pending.h"

static void put_content(struct splice *reply, struct slice data, struct slice detail) {
    struct buffer *out = &reply->text;
    put_json(out, "content", SLICE("["));
    if (span_kind(data) == SPAN_STRING) {
        put_json(out, NULL, SLICE("{\"type\":\"text\",\"text\":"));
        splice_insert(reply, data);
        buffer_add_byte(out, '}');
    } else {
        content_put_text(out, data);
    }
    /* A model sees only the content. */
    if (span_is(span_member(detail, "encoding"), "base64"))
        content_put_text(out, SLICE("[The result is not text, so it is given in base64.]"));
    content_put_cut_notice(out, detail);
    buffer_add_byte(out, ']');
    if (span_kind(data) == SPAN_OBJECT) {
        put_key(out, "structuredContent");
        splice_insert(reply, data);
    }
}

/* Adds a line for each fault in the arguments that the message has not already given. */
static void add_argument_faults(struct buffer *text, const struct outcome *outcome) {
    for (struct span_walk fault = span_walk(span_member(outcome->detail, "errors"));
         span_next(&fault);) {
        struct slice path = span_member(fault.value, "path");
        struct slice message = span_member(fault.value, "message");
        if (span_kind(path) != SPAN_STRING || span_kind(message) != SPAN_STRING)
            continue;
        scoped(buffer) struct buffer line = { 0 };
        span_unescape(path, &line);
        buffer_add(&line, SLICE(": "));
        span_unescape(message, &line);
        if (!strstr(outcome->message, buffer_text(&line)))
            buffer_format(text, "\n%s", line.data);
    }
}

static void put_only_text(struct buffer *out, struct slice text) {
    put_json(out, "content", SLICE("["));
    content_put_text(out, text);
    buffer_add_byte(out, ']');
}

static void put_pending(struct buffer *out, const struct message_answer *answer,
                        struct slice preview) {
    scoped(buffer) struct buffer text = { 0 };
    mcp_describe_pending(&text, answer, preview);
    put_only_text(out, buffer_slice(&text));
}

static void put_failure(struct buffer *out, const struct outcome *outcome) {
    scoped(buffer) struct buffer text = { 0 };
    buffer_format(&text, "%s: %s", error_name(outcome->error), outcome->message);
    add_argument_faults(&text, outcome);
    put_only_text(out, buffer_slice(&text));
}

bool mcp_put_outcome(struct invocation *invocation, const struct message_answer *answer,
                     struct error *err) {
    const struct outcome *outcome = &answer->outcome;
    struct buffer *out = &invocation->reply.text;
    struct slice data;
    if (outcome->error)
        put_failure(out, outcome);
    else if (!invocation_data(invocation, &data, err))
        return false;
    else if (answer->status == ANSWER_SUCCESS)
        put_content(&invocation->reply, data, outcome->detail);
    else
        put_pending(out, answer, data);
    /* Clients throw away any other result that lacks what the tool's outputSchema promises. */
    put_bool(out, "isError", outcome->error || answer->status != ANSWER_SUCCESS);
    mcp_begin_meta(mcp_request_of(invocation), "complete");
    put_text(out, "req_id", answer->req_id);
    mcp_put_origin(out, answer);
    if (outcome->error)
        put_text(out, "error_code", error_name(outcome->error));
    else if (answer->status != ANSWER_SUCCESS)
        put_text(out, "status", answer_status_name(answer->status));
    jsonrpc_put_detail(out, outcome->detail);
    buffer_add_byte(out, '}');
    return true;
}

bool mcp_is_for_the_model(enum error_code error) {
    switch (error) {
    case ERR_INVALID_ARGUMENTS:
    case ERR_GUARDRAIL_DENIED:
    case ERR_APPROVAL_DENIED:
    case ERR_APPROVAL_STALE:
    case ERR_TOOL_FAILED:
    case ERR_TOO_LARGE:
    case ERR_TIMEOUT:
    case ERR_TOOL_OFFLINE:
    case ERR_CIRCUIT_OPEN:
    case ERR_OVERLOADED:
    case ERR_OUTCOME_UNKNOWN: return true;
    default: return false;
    }
}
