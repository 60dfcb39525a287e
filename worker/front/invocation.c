#include "worker/front/invocation.h"

static LIST_HEAD(, invocation) tool_calls;

/* A detail only adds to an answer, so one that is no JSON object is left out. */
static struct slice scan_detail(struct slice text) {
    struct slice detail;
    struct error ignored;
    if (text.size == 0 || !span_scan(text, &detail, &ignored) || span_kind(detail) != SPAN_OBJECT)
        return (struct slice){ 0 };
    return detail;
}

static bool write_result(struct invocation *invocation, const struct message_answer *answer,
                         struct error *err) {
    jsonrpc_begin_result(&invocation->reply.text, invocation->message.id);
    if (invocation->writer && !invocation->writer->put_result(invocation, answer, err))
        return false;
    jsonrpc_end_result(&invocation->reply.text);
    return true;
}

static void write_error(struct invocation *invocation, const struct message_answer *answer) {
    bool is_ours = answer->outcome.error == invocation->refusal && invocation->refusal_code;
    invocation->error_code =
        is_ours ? invocation->refusal_code : jsonrpc_code(answer->outcome.error);
    drop_splice(&invocation->reply);
    jsonrpc_write_error(&invocation->reply.text, invocation->message.id, invocation->error_code,
                        answer);
}

static void on_answer(struct link_call *call, const struct message_answer *given) {
    struct invocation *invocation = OWNER_OF(call, struct invocation, call);
    const struct invocation_writer *writer = invocation->writer;
    if (invocation->is_tool_call)
        LIST_REMOVE(invocation, among_tool_calls);

    struct message_answer answer = *given;
    answer.outcome.detail = scan_detail(answer.outcome.detail);
    struct error err;
    if (answer.outcome.error && !(writer && writer->is_result && writer->is_result(&answer))) {
        write_error(invocation, &answer);
    } else if (!write_result(invocation, &answer, &err)) {
        answer.outcome = (struct outcome){ .error = err.code, .message = err.message };
        write_error(invocation, &answer);
    }
    link_count_copy(call, invocation->reply.text.size);
    invocation->on_done(invocation, &answer);
}

static void open_call(struct invocation *invocation, struct message_open open,
                      struct slice request) {
    struct slice id = invocation->message.id;
    if (span_kind(id) == SPAN_STRING)
        id = (struct slice){ id.data + 1, id.size - 2 };
    open.rpc_id = utf8_head(id, MAX_RPC_ID_BYTES);
    open.entry = invocation->entry;
    open.credential = invocation->credential;
    open.address = invocation->address;
    invocation->call.on_answer = on_answer;
    link_open(&invocation->call, open, request);
}

void invocation_open(struct invocation *invocation, enum call_kind kind,
                     const struct invocation_writer *writer) {
    invocation->writer = writer;
    open_call(invocation, (struct message_open){ .kind = kind }, SLICE(""));
}

void invocation_refuse(struct invocation *invocation, int code, const struct error *why) {
    invocation->refusal = why->code;
    invocation->refusal_code = code;
    open_call(
        invocation,
        (struct message_open){ .kind = CALL_REFUSAL, .refusal = why->code, .reason = why->message },
        SLICE(""));
}

void invocation_refuse_request(struct invocation *invocation, int code, const char *format, ...) {
    struct error why = { .code = ERR_INVALID_REQUEST };
    va_list args;
    va_start(args, format);
    vsnprintf(why.message, sizeof why.message, format, args);
    va_end(args);
    invocation_refuse(invocation, code, &why);
}

void invocation_call_tool(struct invocation *invocation, const struct tool_request *request,
                          const struct invocation_writer *writer) {
    scoped(buffer) struct buffer name = { 0 };
    span_unescape(request->tool, &name);
    /* The message to the gate would cut either of these short, perhaps to a real tool's name. */
    if (name.size > MAX_NAME_BYTES || strlen(buffer_text(&name)) != name.size) {
        struct error why;
        error_set(&why, NULL, ERR_UNKNOWN_TOOL, "no tool is named %.*s", QUOTED(request->tool));
        invocation_refuse(invocation, 0, &why);
        return;
    }
    invocation->writer = writer;
    invocation->is_tool_call = true;
    LIST_INSERT_HEAD(&tool_calls, invocation, among_tool_calls);
    open_call(invocation,
              (struct message_open){ .kind = CALL_TOOL,
                                     .flags = request->is_dry_run ? OPEN_DRY_RUN : 0,
                                     .name = buffer_text(&name),
                                     .approval_id = request->approval_id,
                                     .wait_ms = request->wait_ms },
              span_kind(request->arguments) > SPAN_NULL ? request->arguments : SLICE("{}"));
}

void invocation_administer(struct invocation *invocation, const char *operation,
                           const struct admin_request *request,
                           const struct invocation_writer *writer) {
    invocation->writer = writer;
    record_write(admin_request_layout, request, &invocation->request);
    open_call(invocation, (struct message_open){ .kind = CALL_ADMIN, .name = operation },
              buffer_slice(&invocation->request));
}

void invocation_cancel(struct invocation *invocation) {
    if (invocation->is_tool_call)
        link_cancel(&invocation->call);
}

void invocation_withdraw(const struct invocation *asker, struct slice id) {
    struct invocation *each;
    LIST_FOREACH(each, &tool_calls, among_tool_calls) {
        if (slice_equal(each->session, asker->session) && slice_equal(each->message.id, id) &&
            strcmp(each->credential, asker->credential) == 0) {
            each->is_withdrawn = true;
            invocation_cancel(each);
        }
    }
}

bool invocation_data(const struct invocation *invocation, struct slice *data, struct error *err) {
    return span_scan_envelope(buffer_slice(&invocation->call.result), data, err) ||
           fail(err, ERR_INTERNAL, "the call ran, but its result is not valid JSON");
}

bool invocation_next_tool(struct slice *rest, struct listing *tool, struct error *err) {
    if (!record_read(listing_layout, rest, tool))
        return fail(err, ERR_INTERNAL, "the list of tools is malformed");
    return span_scan(tool->definition, &tool->definition, err) ||
           fail(err, ERR_INTERNAL, "the definition of %s is not valid JSON", tool->name);
}

void drop_invocation(struct invocation *invocation) {
    drop_link_call(&invocation->call);
    drop_buffer(&invocation->request);
    drop_splice(&invocation->reply);
    *invocation = (struct invocation){ 0 };
}
