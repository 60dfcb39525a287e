#include "worker/front/mcp/mcp.h"

#include "common/json/write.h"
#include "worker/front/mcp/tools.h"

static const char *const revisions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05" };

static bool is_revision(struct slice text) {
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        if (slice_is(text, revisions[i]))
            return true;
    return false;
}

static const char *negotiate(struct slice wanted) {
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        if (span_is(wanted, revisions[i]))
            return revisions[i];
    return revisions[0];
}

static bool put_welcome(struct invocation *invocation, const struct message_answer *answer UNUSED,
                        struct error *err UNUSED) {
    struct buffer *out = &invocation->reply.text;
    put_text(out, "protocolVersion",
             negotiate(span_member(invocation->message.params, "protocolVersion")));
    put_json(out, "capabilities", SLICE("{\"tools\":{}}"));
    put_json(out, "serverInfo",
             SLICE("{\"name\":\"toolgate\",\"version\":\"" TOOLGATE_VERSION "\"}"));
    invocation->opens_session = true;
    return true;
}

static void initialize(struct invocation *invocation) {
    static const struct invocation_writer writer = { .put_result = put_welcome };
    if (span_kind(span_member(invocation->message.params, "protocolVersion")) == SPAN_STRING)
        invocation_open(invocation, CALL_GREETING, &writer);
    else
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "initialize needs \"protocolVersion\", such as \"%s\"",
                                  revisions[0]);
}

static void acknowledge(struct invocation *invocation) {
    invocation_open(invocation, CALL_GREETING, NULL);
}

/* Without a session id, the call could be that of another client with the same key. */
static bool withdraw_call(struct invocation *invocation, const struct message_answer *answer UNUSED,
                          struct error *err UNUSED) {
    if (invocation->session.size > 0)
        invocation_withdraw(invocation, span_member(invocation->message.params, "requestId"));
    return true;
}

static void dispatch_notification(struct invocation *invocation) {
    static const struct invocation_writer cancellation = { .put_result = withdraw_call };
    struct slice method = invocation->message.method;
    if (span_is(method, "notifications/cancelled"))
        invocation_open(invocation, CALL_GREETING, &cancellation);
    else if (slice_starts_with(method, SLICE("\"notifications")))
        acknowledge(invocation);
    else
        invocation_refuse_request(invocation, JSONRPC_INVALID_REQUEST,
                                  "%.*s is no notification, so it needs an \"id\"", QUOTED(method));
}

static void dispatch_request(struct invocation *invocation) {
    static const struct {
        const char *name;
        void (*begin)(struct invocation *invocation);
    } methods[] = {
        { "tools/call", mcp_call_tool },
        { "tools/list", mcp_list_tools },
        { "initialize", initialize },
        { "ping", acknowledge },
    };
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (span_is(invocation->message.method, methods[i].name)) {
            methods[i].begin(invocation);
            return;
        }
    }
    invocation_refuse_request(invocation, JSONRPC_METHOD_NOT_FOUND,
                              "unknown method %.*s; this server offers only tools",
                              QUOTED(invocation->message.method));
}

void mcp_dispatch(struct invocation *invocation) {
    const struct jsonrpc_message *message = &invocation->message;
    struct slice version = invocation->protocol_version;
    /* Not -32022: that code would tell a stateless client not to fall back to the handshake. */
    if (version.data && !is_revision(version) && !span_is(message->method, "initialize"))
        invocation_refuse_request(invocation, JSONRPC_INVALID_REQUEST,
                                  "MCP-Protocol-Version '%.*s' is not supported; send initialize "
                                  "to agree on one from %s to %s",
                                  QUOTED(version), revisions[COUNT_OF(revisions) - 1],
                                  revisions[0]);
    else if (message->is_response)
        acknowledge(invocation);
    else if (message->is_notification)
        dispatch_notification(invocation);
    else if (span_kind(message->id) == SPAN_NULL)
        invocation_refuse_request(invocation, JSONRPC_INVALID_REQUEST,
                                  "in MCP, \"id\" must not be null");
    else if (span_kind(message->params) == SPAN_ARRAY)
        invocation_refuse_request(invocation, JSONRPC_INVALID_PARAMS,
                                  "\"params\" must be an object");
    else
        dispatch_request(invocation);
}
