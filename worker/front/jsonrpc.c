#include "worker/front/jsonrpc.h"

#include "common/json/write.h"

/* Clients branch on these, so a number never changes its meaning. */
static const int codes[ERR_COUNT] = {
    [ERR_PARSE] = JSONRPC_PARSE_ERROR,
    [ERR_INVALID_REQUEST] = JSONRPC_INVALID_REQUEST,
    [ERR_UNKNOWN_TOOL] = JSONRPC_INVALID_PARAMS,
    [ERR_INVALID_ARGUMENTS] = JSONRPC_INVALID_PARAMS,
    [ERR_UNAUTHENTICATED] = 1001,
    [ERR_PERMISSION_DENIED] = 1002,
    [ERR_TOO_LARGE] = 1003,
    [ERR_RATE_LIMITED] = 1004,
    [ERR_OVERLOADED] = 1005,
    [ERR_TOOL_OFFLINE] = 1006,
    [ERR_TIMEOUT] = 1007,
    [ERR_CANCELLED] = 1008,
    [ERR_TOOL_FAILED] = 1009,
    [ERR_OUTCOME_UNKNOWN] = 1010,
    [ERR_GUARDRAIL_DENIED] = 1011,
    [ERR_APPROVAL_DENIED] = 1012,
    [ERR_APPROVAL_STALE] = 1013,
};

int jsonrpc_code(enum error_code error) {
    return codes[error] ? codes[error] : JSONRPC_INTERNAL_ERROR;
}

/* Returns the "jsonrpc" member. One walk finds them all, since params may be large. */
static struct slice read_members(struct slice object, struct jsonrpc_message *message) {
    struct slice version = { 0 }, outcome_key = { 0 };
    for (struct span_walk member = span_walk(object); span_next(&member);) {
        if (span_is(member.key, "jsonrpc"))
            version = member.value;
        else if (span_is(member.key, "id"))
            message->id = member.value;
        else if (span_is(member.key, "method"))
            message->method = member.value;
        else if (span_is(member.key, "params"))
            message->params = member.value;
        else if (span_is(member.key, "result") || span_is(member.key, "error"))
            message->stray_key = outcome_key = member.key;
        else
            message->stray_key = member.key;
    }
    message->is_response = outcome_key.data && !message->method.data;
    return version;
}

static bool check_members(struct jsonrpc_message *message, struct slice version,
                          struct error *err) {
    enum span_kind id = span_kind(message->id), params = span_kind(message->params);
    if (id == SPAN_BOOLEAN || id == SPAN_ARRAY || id == SPAN_OBJECT) {
        message->id = (struct slice){ 0 };
        return fail(err, ERR_INVALID_REQUEST, "\"id\" must be a string or a number");
    }
    if (!span_is(version, "2.0"))
        return fail(err, ERR_INVALID_REQUEST, "a request needs \"jsonrpc\": \"2.0\"");
    if (!message->is_response && span_kind(message->method) != SPAN_STRING)
        return fail(err, ERR_INVALID_REQUEST, "a request needs a \"method\", as a string");
    if (params == SPAN_BOOLEAN || params == SPAN_NUMBER || params == SPAN_STRING)
        return fail(err, ERR_INVALID_REQUEST, "\"params\" must be an object");
    message->is_notification = id == SPAN_ABSENT && !message->is_response;
    return true;
}

bool jsonrpc_read(struct slice text, struct jsonrpc_message *message, struct error *err) {
    *message = (struct jsonrpc_message){ 0 };
    struct slice value;
    if (!span_scan(text, &value, err))
        return false;
    if (span_kind(value) == SPAN_ARRAY)
        return fail(err, ERR_INVALID_REQUEST,
                    "batches are not available in this version, and nothing in this one ran; "
                    "send each request by itself");
    if (span_kind(value) != SPAN_OBJECT)
        return fail(err, ERR_INVALID_REQUEST, "a request must be a JSON object");
    return check_members(message, read_members(value, message), err);
}

static void begin_response(struct buffer *out, struct slice id) {
    buffer_add(out, SLICE("{\"jsonrpc\":\"2.0\""));
    put_json(out, "id", id.data ? id : SLICE("null"));
}

void jsonrpc_begin_result(struct buffer *out, struct slice id) {
    begin_response(out, id);
    put_json(out, "result", SLICE("{"));
}

void jsonrpc_end_result(struct buffer *out) {
    buffer_add(out, SLICE("}}"));
}

void jsonrpc_put_key_span(struct buffer *out, struct slice key) {
    put_json(out, NULL, key);
    buffer_add_byte(out, ':');
}

static bool is_our_member(struct slice key) {
    static const char *const ours[] = { "tool",    "status", "summary",    "data",
                                        "preview", "req_id", "error_code", "retry_after_ms" };
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (span_is(key, ours[i]))
            return true;
    return false;
}

void jsonrpc_put_detail(struct buffer *out, struct slice detail) {
    for (struct span_walk member = span_walk(detail); span_next(&member);) {
        if (is_our_member(member.key))
            continue;
        jsonrpc_put_key_span(out, member.key);
        buffer_add(out, member.value);
    }
}

void jsonrpc_write_error(struct buffer *out, struct slice id, int code,
                         const struct message_answer *answer) {
    begin_response(out, id);
    buffer_format(out, ",\"error\":{\"code\":%d", code);
    put_text(out, "message", answer->outcome.message);
    put_json(out, "data", SLICE("{"));
    put_text(out, "error_code", error_name(answer->outcome.error));
    put_text(out, "req_id", answer->req_id);
    if (answer->retry_after_ms)
        put_number(out, "retry_after_ms", answer->retry_after_ms);
    jsonrpc_put_detail(out, answer->outcome.detail);
    buffer_add(out, SLICE("}}}"));
}
