#include "worker/mcp/calls/context.h"

#include "common/trace_context.h"

static const char *const levels[] = { NULL,    "debug",    "info",  "notice",   "warning",
                                      "error", "critical", "alert", "emergency" };

int context_level_of(struct slice name) {
    for (int level = 1; level < (int)COUNT_OF(levels); level++)
        if (span_is(name, levels[level]))
            return level;
    return 0;
}

const char *context_level_name(int level) {
    return levels[level];
}

static void read_meta(struct client_context *context) {
    for (struct span_walk walk = span_walk(context->meta); span_next(&walk);) {
        if (span_is(walk.key, META "clientCapabilities"))
            context->capabilities = walk.value;
        else if (span_is(walk.key, META "logLevel"))
            context->log_level = context_level_of(walk.value);
        else if (span_is(walk.key, "progressToken"))
            context->has_progress_token = true;
    }
}

bool context_read(struct slice text, struct client_context *context, struct error *err) {
    if (text.size == 0)
        return true;
    if (!span_scan(text, &text, err))
        return false;
    for (struct span_walk walk = span_walk(text); span_next(&walk);) {
        if (span_is(walk.key, "_meta"))
            context->meta = walk.value;
        else if (span_is(walk.key, "inputResponses"))
            context->input_responses = walk.value;
        else if (span_is(walk.key, "requestState"))
            context->request_state = walk.value;
        else if (span_is(walk.key, "headers"))
            context->headers = walk.value;
    }
    read_meta(context);
    return true;
}

const char *context_capability_for(struct slice method) {
    return span_is(method, "elicitation/create")       ? "elicitation"
           : span_is(method, "sampling/createMessage") ? "sampling"
           : span_is(method, "roots/list")             ? "roots"
                                                       : NULL;
}

bool context_allows(const struct client_context *context, struct slice method,
                    struct slice params) {
    const char *name = context_capability_for(method);
    if (!name || !member_is_object(context->capabilities, name))
        return false;
    struct slice declared = span_member(context->capabilities, name);
    if (span_is(method, "sampling/createMessage"))
        return !span_member(params, "tools").data || member_is_object(declared, "tools");
    if (!span_is(method, "elicitation/create"))
        return true;
    if (span_is(span_member(params, "mode"), "url"))
        return member_is_object(declared, "url");
    return member_is_object(declared, "form") || !member_is_object(declared, "url");
}

void context_add_capabilities(const struct client_context *context, bool can_be_asked,
                              struct buffer *out) {
    buffer_add_byte(out, '{');
    members_add_except(out, context->capabilities,
                       can_be_asked
                           ? NAMES("tasks", "extensions")
                           : NAMES("tasks", "extensions", "sampling", "elicitation", "roots"));
    struct slice extensions = span_member(context->capabilities, "extensions");
    if (extensions.data) {
        put_json(out, "extensions", SLICE("{"));
        members_add_except(out, extensions, NAMES(META "tasks"));
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, '}');
}

void context_add_foreign_meta(const struct client_context *context, struct buffer *out) {
    members_add_except(out, context->meta,
                       NAMES("progressToken", META "protocolVersion", META "clientCapabilities",
                             META "clientInfo", META "logLevel", TRACEPARENT, TRACESTATE));
}
