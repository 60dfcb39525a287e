/* The part of call.h that turns a server's answer into a result and an outcome. */
#include "worker/mcp/calls/call.h"
#include "worker/mcp/calls/content.h"
#include "worker/mcp/lists/claims.h"
#include "worker/shared/cut.h"
#include "worker/shared/result.h"

#define MAX_ERROR_CONTENT_BYTES KiB(16)

struct result_members {
    struct slice whole;
    struct slice type, content, structured;
    bool is_error;
};

static struct result_members members_of(const struct span_outline *outline, struct slice result) {
    return (struct result_members){
        .whole = result,
        .type = span_outlined_member(outline, result, "resultType"),
        .content = span_outlined_member(outline, result, "content"),
        .structured = span_outlined_member(outline, result, "structuredContent"),
        .is_error = slice_is(span_outlined_member(outline, result, "isError"), "true"),
    };
}

/* However that key is spelt, it has no comma or brace in it. */
static struct slice without_type(const struct result_members *result, struct buffer *spare) {
    if (!result->type.data)
        return result->whole;
    const char *from = result->type.data, *to = from + result->type.size;
    while (*from != ',' && *from != '{')
        from--;
    while (*to != ',' && *to != '}')
        to++;
    if (*from == '{') {
        from++;
        to += *to == ',';
    }
    member_replace(spare, result->whole, (struct slice){ from, (size_t)(to - from) }, SLICE(""));
    return buffer_slice(spare);
}

static void note_links(const struct forward *call, const struct result_members *result) {
    if (!(call->request.upstream->features & SERVER_RESOURCES))
        return;
    for (struct span_walk walk = span_walk(result->content); span_next(&walk);)
        claims_note_link(call->start.session, walk.value);
    if (call->start.kind != CALL_PROMPT)
        return;
    for (struct span_walk walk = span_walk(span_member(result->whole, "messages"));
         span_next(&walk);)
        claims_note_link(call->start.session, span_member(walk.value, "content"));
}

static void end_with_data(struct forward *call, const struct result_members *members) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(result) struct result result = { 0 };
    struct slice data = span_kind(members->structured) > SPAN_NULL
                            ? members->structured
                            : content_as_data(members->content, &spare);
    result_adopt(data, call->start.max_result_bytes, &result);
    forward_end(
        call, result.data,
        (struct outcome){ .message = result.summary, .detail = buffer_slice(&result.detail) });
}

static void end_with_complaint(struct forward *call, const struct result_members *members) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer detail = { 0 };
    struct slice data = content_as_data(members->content, &spare);
    scoped(memory) char *message =
        span_kind(data) == SPAN_STRING
            ? text_format("the tool reported an error: %s", served_quote_json(data))
            : text_copy("the tool reported an error");
    if (span_kind(members->content) == SPAN_ARRAY) {
        buffer_add_text(&detail, "{\"content\":");
        cut_json(members->content, MAX_ERROR_CONTENT_BYTES, &detail);
        buffer_add_byte(&detail, '}');
    }
    forward_end(call, SLICE(""),
                (struct outcome){ ERR_TOOL_FAILED, message, buffer_slice(&detail), NULL });
}

static void end_outside_mcp(struct forward *call, const struct result_members *members) {
    (members->is_error ? end_with_complaint : end_with_data)(call, members);
}

static void end_with_tool_result(struct forward *call, const struct result_members *members) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer cut = { 0 };
    struct slice result = without_type(members, &spare);
    size_t most = call->start.max_result_bytes;
    if (most > 0 && members->content.size > most && content_cut_text(result, most, &cut))
        result = buffer_slice(&cut);
    forward_end(call, result,
                (struct outcome){ members->is_error ? ERR_TOOL_FAILED : ERR_NONE,
                                  members->is_error ? "the tool reported an error" : "",
                                  SLICE(MCP_RESULT_DETAIL), NULL });
}

static struct slice with_qualified_uris(struct slice result, struct buffer *out) {
    const char *copied = result.data;
    for (struct span_walk walk = span_walk(span_member(result, "contents")); span_next(&walk);) {
        struct slice uri = span_member(walk.value, "uri");
        if (span_kind(uri) != SPAN_STRING)
            continue;
        buffer_add(out, (struct slice){ copied, (size_t)(uri.data - copied) });
        subject_add_qualified(uri, out);
        copied = uri.data + uri.size;
    }
    buffer_add(out, slice_after(result, (size_t)(copied - result.data)));
    return buffer_slice(out);
}

static void end_with_other_result(struct forward *call, const struct result_members *members) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer qualified = { 0 };
    struct slice result = without_type(members, &spare);
    forward_end(call, call->is_qualified ? with_qualified_uris(result, &qualified) : result,
                (struct outcome){ 0 });
}

static void take_complete(struct forward *call, const struct result_members *members) {
    note_links(call, members);
    if (!call->tool)
        end_with_other_result(call, members);
    else if (call->start.wants_mcp_result)
        end_with_tool_result(call, members);
    else
        end_outside_mcp(call, members);
}

void forward_replay(struct forward *call, struct slice result) {
    struct span_outline outline;
    struct error err;
    if (!span_scan_outlined(result, &result, &outline, &err)) {
        forward_fail(call, &err);
        return;
    }
    struct result_members members = members_of(&outline, result);
    end_outside_mcp(call, &members);
}

void forward_take_result(struct forward *call, const struct answer *answer) {
    scoped(buffer) struct buffer spare = { 0 };
    struct mask mask = forward_mask(call);
    struct result_members members = members_of(
        answer->outline, mask_envelope(&mask, answer->result, "structuredContent", &spare));
    bool is_stateless = call->request.upstream->is_stateless;
    struct error err;
    if (span_kind(members.whole) != SPAN_OBJECT) {
        error_set(&err, NULL, ERR_TOOL_FAILED,
                  "the result is withheld, since a secret runs through it");
        forward_fail(call, &err);
    } else if (!members.type.data || span_is(members.type, "complete")) {
        take_complete(call, &members);
    } else if (is_stateless && span_is(members.type, "input_required")) {
        forward_take_input_required(call, answer->result);
    } else {
        error_set(&err, NULL, ERR_TOOL_FAILED, "server %s gave a result of the unknown type '%s'",
                  served.settings.name, served_quote_json(members.type));
        forward_fail(call, &err);
    }
}

void forward_take_error(struct forward *call, const struct answer *answer) {
    long code = answer->code;
    if (call->start.kind == CALL_COMPLETION && code == RPC_NO_SUCH_METHOD) {
        forward_end(call, SLICE(NO_COMPLETIONS), (struct outcome){ 0 });
        return;
    }
    if (call->start.kind == CALL_RESOURCE && code == RPC_INVALID_PARAMS &&
        call->request.upstream->is_stateless)
        code = RPC_RESOURCE_NOT_FOUND;
    scoped(buffer) struct buffer spare = { 0 };
    scoped(memory) char *summary =
        text_format("server %s refused: %s", served.settings.name, exchange_explain(answer));
    struct mask mask = forward_mask(call);
    struct slice error = mask_envelope(&mask, answer->error, "data", &spare);
    forward_fail_as_server(call, summary, code ? code : RPC_INTERNAL_ERROR,
                           span_member(error, "message"), span_member(error, "data"));
}
