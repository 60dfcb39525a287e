#include "worker/front/mcp/tools.h"

#include "common/json/write.h"
#include "worker/front/mcp/pending.h"

/* `true` and `false` are schemas, but MCP wants an object for each property. */
static void add_properties(struct buffer *out, struct slice properties) {
    buffer_add_byte(out, '{');
    for (struct span_walk property = span_walk(properties); span_next(&property);) {
        jsonrpc_put_key_span(out, property.key);
        if (span_kind(property.value) == SPAN_BOOLEAN)
            buffer_add_text(out, slice_is(property.value, "true") ? "{}" : "{\"not\":{}}");
        else
            buffer_add(out, property.value);
    }
    buffer_add_byte(out, '}');
}

/* Clients refuse the whole list if one schema is not in the form that MCP asks for. */
static void put_object_schema(struct buffer *out, const char *key, struct slice schema) {
    put_json(out, key, SLICE("{\"type\":\"object\""));
    if (span_kind(schema) != SPAN_OBJECT)
        schema = SLICE("{}");
    for (struct span_walk member = span_walk(schema); span_next(&member);) {
        if (span_is(member.key, "type"))
            continue;
        jsonrpc_put_key_span(out, member.key);
        if (span_is(member.key, "properties") && span_kind(member.value) == SPAN_OBJECT)
            add_properties(out, member.value);
        else
            buffer_add(out, member.value);
    }
    buffer_add_byte(out, '}');
}

/* A model sees the description, and seldom the annotations. */
static void put_description(struct buffer *out, const struct listing *tool) {
    struct slice description = span_member(tool->definition, "description");
    if (tool->flags & TOOL_DANGEROUS) {
        scoped(buffer) struct buffer text = { 0 };
        span_unescape(description, &text);
        buffer_add_text(&text, text.size ? "\n\n" : "");
        buffer_add_text(&text, "Needs approval: a call changes nothing until a person has approved "
                               "it and the same call is made again.");
        put_string(out, "description", buffer_slice(&text));
    } else if (span_kind(description) == SPAN_STRING) {
        put_json(out, "description", description);
    }
}

static void put_tool(struct buffer *out, const struct listing *tool) {
    struct slice output_schema = span_member(tool->definition, "outputSchema");
    put_json(out, NULL, SLICE("{"));
    put_text(out, "name", tool->alias);
    put_description(out, tool);
    put_object_schema(out, "inputSchema", span_member(tool->definition, "inputSchema"));
    /* It is a promise of structuredContent, which only an object can be. */
    if (span_is(span_member(output_schema, "type"), "object"))
        put_object_schema(out, "outputSchema", output_schema);
    put_json(out, "annotations", SLICE("{"));
    put_bool(out, "readOnlyHint", tool->flags & TOOL_READ_ONLY);
    put_bool(out, "idempotentHint", tool->flags & (TOOL_READ_ONLY | TOOL_IDEMPOTENT));
    if (tool->flags & TOOL_DANGEROUS)
        put_bool(out, "destructiveHint", true);
    buffer_add(out, SLICE("}}"));
}

/* It has no req_id, so that the same tools give the same bytes and prompt caches hold. */
static bool put_tool_list(struct invocation *invocation, const struct message_answer *answer UNUSED,
                          struct error *err) {
    struct buffer *out = &invocation->reply.text;
    put_json(out, "tools", SLICE("["));
    for (struct slice rest = buffer_slice(&invocation->call.result); rest.size > 0;) {
        struct listing tool;
        if (!invocation_next_tool(&rest, &tool, err))
            return false;
        put_tool(out, &tool);
    }
    buffer_add_byte(out, ']');
    return true;
}

void mcp_list_tools(struct invocation *invocation) {
    static const struct invocation_writer writer = { .put_result = put_tool_list };
    if (span_kind(span_member(invocation->message.params, "cursor")) > SPAN_NULL)
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "that cursor is not ours: the list comes whole, in one page");
    else
        invocation_open(invocation, CALL_LIST, &writer);
}

static void begin_text_block(struct buffer *out) {
    put_json(out, NULL, SLICE("{\"type\":\"text\",\"text\":"));
}

static void put_text_block(struct buffer *out, struct slice text) {
    begin_text_block(out);
    json_add_string(out, text);
    buffer_add_byte(out, '}');
}

static void put_content(struct splice *reply, struct slice data, struct slice detail) {
    struct buffer *out = &reply->text;
    put_json(out, "content", SLICE("["));
    if (span_kind(data) == SPAN_STRING) {
        begin_text_block(out);
        splice_insert(reply, data);
        buffer_add_byte(out, '}');
    } else {
        put_text_block(out, data);
    }
    /* A model sees only the content. */
    if (span_is(span_member(detail, "encoding"), "base64"))
        put_text_block(out, SLICE("[The result is not text, so it is given in base64.]"));
    if (slice_is(span_member(detail, "truncated"), "true"))
        put_text_block(out, SLICE("[The result was cut short. Ask for less to see the rest.]"));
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
    put_text_block(out, text);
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

static bool put_call_result(struct invocation *invocation, const struct message_answer *answer,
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
    put_json(out, "_meta", SLICE("{"));
    put_text(out, "req_id", answer->req_id);
    if (outcome->error)
        put_text(out, "error_code", error_name(outcome->error));
    else if (answer->status != ANSWER_SUCCESS)
        put_text(out, "status", answer_status_name(answer->status));
    jsonrpc_put_detail(out, outcome->detail);
    buffer_add_byte(out, '}');
    return true;
}

/* Clients show a result to the model, and keep a JSON-RPC error to themselves. */
static bool is_for_the_model(const struct message_answer *answer) {
    switch (answer->outcome.error) {
    case ERR_INVALID_ARGUMENTS:
    case ERR_GUARDRAIL_DENIED:
    case ERR_APPROVAL_DENIED:
    case ERR_APPROVAL_STALE:
    case ERR_TOOL_FAILED:
    case ERR_TOO_LARGE:
    case ERR_TIMEOUT:
    case ERR_TOOL_OFFLINE:
    case ERR_OVERLOADED:
    case ERR_OUTCOME_UNKNOWN: return true;
    default: return false;
    }
}

void mcp_call_tool(struct invocation *invocation) {
    static const struct invocation_writer writer = { put_call_result, is_for_the_model };
    struct slice name = span_member(invocation->message.params, "name");
    struct slice arguments = span_member(invocation->message.params, "arguments");
    if (span_kind(name) != SPAN_STRING)
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "tools/call needs \"name\": the name of a tool, as a string");
    else if (span_kind(arguments) > SPAN_NULL && span_kind(arguments) != SPAN_OBJECT)
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "\"arguments\" must be an object");
    else
        invocation_call_tool(invocation, &(struct tool_request){ name, .arguments = arguments },
                             &writer);
}
