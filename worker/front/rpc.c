#include "worker/front/rpc.h"

#include "common/json/write.h"

#define MAX_TAGS_BYTES KiB(8)

static bool put_call_result(struct invocation *invocation, const struct message_answer *answer,
                            struct error *err) {
    struct buffer *out = &invocation->reply.text;
    struct slice data;
    if (!invocation_data(invocation, &data, err))
        return false;
    put_text(out, "tool", answer->tool);
    put_text(out, "status", "success");
    put_text(out, "summary", answer->outcome.message);
    put_key(out, "data");
    splice_insert(&invocation->reply, data);
    jsonrpc_put_detail(out, answer->outcome.detail);
    put_text(out, "req_id", answer->req_id);
    return true;
}

/* `known` ends with NULL. */
static void refuse_unknown(struct invocation *invocation, int code, const char *what,
                           struct slice name, const char *const *known) {
    scoped(buffer) struct buffer typed = { 0 };
    scoped(buffer) struct buffer choices = { 0 };
    struct spelling_hint hint = { 0 };
    span_unescape(name, &typed);
    for (; *known; known++) {
        spelling_consider(&hint, buffer_text(&typed), *known);
        buffer_format(&choices, "%s\"%s\"", choices.size ? ", " : "", *known);
    }
    if (hint.best)
        invocation_refuse_request(invocation, code, "unknown %s %.*s; did you mean \"%s\"?", what,
                                  QUOTED(name), hint.best);
    else
        invocation_refuse_request(invocation, code, "unknown %s %.*s; expected %s", what,
                                  QUOTED(name), buffer_text(&choices));
}

/* A caller who asks for one of these counts on it, so it is never passed over in silence. */
static bool is_unavailable(struct slice key) {
    return span_is(key, "dry_run") || span_is(key, "approval_id") || span_is(key, "labels") ||
           span_is(key, "wait_ms");
}

static bool asks_for_nothing(const struct span_walk *param) {
    return span_kind(param->value) == SPAN_NULL ||
           (span_is(param->key, "dry_run") && slice_is(param->value, "false"));
}

static void call_tool(struct invocation *invocation) {
    static const struct invocation_writer writer = { .put_result = put_call_result };
    struct slice tool = { 0 }, arguments = { 0 };
    for (struct span_walk param = span_walk(invocation->message.params); span_next(&param);) {
        if (span_is(param.key, "tool")) {
            tool = param.value;
        } else if (span_is(param.key, "arguments")) {
            arguments = param.value;
        } else if (!is_unavailable(param.key)) {
            refuse_unknown(invocation, JSONRPC_INVALID_PARAMS, "parameter", param.key,
                           (const char *const[]){ "tool", "arguments", NULL });
            return;
        } else if (!asks_for_nothing(&param)) {
            invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                      "%.*s is not available in this version; the tool did not run",
                                      QUOTED(param.key));
            return;
        }
    }
    if (span_kind(tool) == SPAN_STRING)
        invocation_call_tool(invocation, tool, arguments, &writer);
    else
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "call_tool needs \"tool\": the name of a tool, as a string");
}

static bool has_tag(const struct listing *tool, struct slice wanted) {
    scoped(buffer) struct buffer name = { 0 };
    span_unescape(wanted, &name);
    for (struct slice rest = slice_of(tool->tags), tag; slice_split(&rest, '\n', &tag);)
        if (slice_equal(tag, buffer_slice(&name)))
            return true;
    return false;
}

static bool has_every_tag(const struct listing *tool, struct slice tags) {
    for (struct span_walk tag = span_walk(tags); span_next(&tag);)
        if (!has_tag(tool, tag.value))
            return false;
    return true;
}

static void put_tool(struct buffer *out, const struct listing *tool) {
    struct slice description = span_member(tool->definition, "description");
    struct slice parameters = span_member(tool->definition, "inputSchema");
    put_json(out, NULL, SLICE("{"));
    put_text(out, "name", tool->name);
    put_json(out, "description", description.data ? description : SLICE("\"\""));
    put_json(out, "parameters", parameters.data ? parameters : SLICE("{}"));
    put_json(out, "tags", SLICE("["));
    for (struct slice rest = slice_of(tool->tags), tag; slice_split(&rest, '\n', &tag);)
        put_string(out, NULL, tag);
    buffer_add_byte(out, ']');
    put_text(out, "status", tool->status);
    put_bool(out, "dangerous", false);
    put_text(out, "version", tool->version);
    put_text(out, "source", tool->source);
    buffer_add_byte(out, '}');
}

static bool put_tool_list(struct invocation *invocation, const struct message_answer *answer,
                          struct error *err) {
    struct buffer *out = &invocation->reply.text;
    struct slice tags = span_member(invocation->message.params, "tags");
    put_json(out, "tools", SLICE("["));
    for (struct slice rest = buffer_slice(&invocation->call.result); rest.size > 0;) {
        struct listing tool;
        if (!invocation_next_tool(&rest, &tool, err))
            return false;
        if (has_every_tag(&tool, tags))
            put_tool(out, &tool);
    }
    buffer_add_byte(out, ']');
    put_text(out, "req_id", answer->req_id);
    return true;
}

static bool is_tag_list(struct slice tags) {
    if (span_kind(tags) != SPAN_ARRAY || tags.size > MAX_TAGS_BYTES)
        return false;
    for (struct span_walk tag = span_walk(tags); span_next(&tag);)
        if (span_kind(tag.value) != SPAN_STRING)
            return false;
    return true;
}

static void list_tools(struct invocation *invocation) {
    static const struct invocation_writer writer = { .put_result = put_tool_list };
    for (struct span_walk param = span_walk(invocation->message.params); span_next(&param);) {
        if (!span_is(param.key, "tags")) {
            refuse_unknown(invocation, JSONRPC_INVALID_PARAMS, "parameter", param.key,
                           (const char *const[]){ "tags", NULL });
            return;
        }
        if (span_kind(param.value) != SPAN_NULL && !is_tag_list(param.value)) {
            invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                      "\"tags\" must be an array of strings, within 8 KiB");
            return;
        }
    }
    invocation_open(invocation, CALL_LIST, &writer);
}

static bool has_positional_params(const struct jsonrpc_message *message) {
    struct span_walk params = span_walk(message->params);
    return span_kind(message->params) == SPAN_ARRAY && span_next(&params);
}

void rpc_dispatch(struct invocation *invocation) {
    const struct jsonrpc_message *message = &invocation->message;
    bool is_call = span_is(message->method, "call_tool");
    if (message->stray_key.data)
        refuse_unknown(invocation, JSONRPC_INVALID_REQUEST, "member", message->stray_key,
                       (const char *const[]){ "jsonrpc", "id", "method", "params", NULL });
    else if (!is_call && !span_is(message->method, "list_tools"))
        refuse_unknown(invocation, JSONRPC_METHOD_NOT_FOUND, "method", message->method,
                       (const char *const[]){ "call_tool", "list_tools", NULL });
    else if (has_positional_params(message))
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "\"params\" must be an object, with each parameter by name");
    else if (is_call)
        call_tool(invocation);
    else
        list_tools(invocation);
}
