#include "worker/shared/dialects/dialect.h"

const char *dialect_path(const struct dialect *dialect, enum llm_operation operation) {
    return dialect->paths[operation];
}

const char *dialect_version_header(const struct dialect *dialect) {
    return dialect->version_header;
}

struct llm_fault dialect_fault(struct arena *arena, unsigned status, const char *code,
                               struct slice message) {
    struct llm_fault fault = { .status = status, .message = llm_quote(arena, message) };
    if (code)
        fault.code = llm_quote(arena, slice_of(code));
    return fault;
}

void dialect_write_error(const struct dialect *dialect, unsigned status, const char *code,
                         struct slice message, struct buffer *out) {
    scoped(arena) struct arena arena = { 0 };
    struct llm_fault fault = dialect_fault(&arena, status, code, message);
    dialect->write_error(&fault, out);
}

void dialect_write_error_event(const struct dialect *dialect, unsigned status, const char *code,
                               struct slice message, struct buffer *out) {
    scoped(answer) struct answer answer = { .out = out };
    struct llm_fault fault = dialect_fault(&answer.arena, status, code, message);
    dialect->write_error_event(&answer, &fault);
}

void event_begin(struct buffer *out, const char *type) {
    add_literal(out, "event: ");
    buffer_add_text(out, type);
    add_literal(out, "\ndata: {");
    put_inside(out, "type", slice_of(type));
}

void event_end(struct buffer *out) {
    add_literal(out, "}\n\n");
}

void event_pass(struct buffer *out, struct slice type, struct slice json) {
    if (type.data) {
        add_literal(out, "event: ");
        buffer_add(out, inside_of(type));
        add_literal(out, "\n");
    }
    add_literal(out, "data: ");
    size_t start = out->size;
    buffer_add(out, json);
    json_blank_line_ends(out, start);
    add_literal(out, "\n\n");
}

void put_omitted(struct buffer *out, const struct llm_reply *reply) {
    if (reply->omitted.count)
        put_strings(out, "toolgate_omitted", reply->omitted);
}
