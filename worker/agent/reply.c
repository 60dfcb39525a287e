#include "worker/agent/reply.h"

#include "common/json/scan.h"
#include "common/json/write.h"

#include <ctype.h>

#define MAX_ALIAS_BYTES 64

struct slice reply_string(struct slice value, struct arena *arena) {
    scoped(buffer) struct buffer spare = { 0 };
    return arena_keep(arena,
                      span_kind(value) == SPAN_STRING ? span_characters(value, &spare) : SLICE(""));
}

struct slice reply_text(struct slice message, struct arena *arena) {
    struct slice content = span_member(message, "content");
    if (span_kind(content) != SPAN_ARRAY)
        return reply_string(content, arena);
    scoped(buffer) struct buffer text = { 0 };
    for (struct span_walk part = span_walk(content); span_next(&part);)
        if (span_is(span_member(part.value, "type"), "text"))
            buffer_add(&text, reply_string(span_member(part.value, "text"), arena));
    return arena_keep(arena, buffer_slice(&text));
}

struct slice reply_arguments(struct slice value, struct arena *arena) {
    return span_kind(value) == SPAN_STRING || span_kind(value) <= SPAN_NULL
               ? reply_string(value, arena)
               : arena_keep(arena, value);
}

static void add_fitting_name(struct buffer *out, struct slice value) {
    scoped(arena) struct arena arena = { 0 };
    struct slice name = slice_head(reply_string(value, &arena), MAX_ALIAS_BYTES);
    buffer_add_text(out, name.size ? "\"" : "\"_");
    for (size_t i = 0; i < name.size; i++)
        buffer_add_byte(
            out, isalnum((unsigned char)name.data[i]) || name.data[i] == '-' ? name.data[i] : '_');
    buffer_add_byte(out, '"');
}

static void add_fitting_arguments(struct buffer *out, struct slice value) {
    scoped(arena) struct arena arena = { 0 };
    struct slice arguments;
    struct error ignored;
    if (!span_scan(reply_arguments(value, &arena), &arguments, &ignored) ||
        span_kind(arguments) != SPAN_OBJECT)
        buffer_add_text(out, "\"{}\"");
    else if (span_kind(value) == SPAN_STRING)
        buffer_add(out, value);
    else
        json_add_string(out, value);
}

void reply_append(struct buffer *out, struct slice message) {
    const char *copied = message.data;
    buffer_add_byte(out, ',');
    for (struct span_walk call = span_walk(span_member(message, "tool_calls")); span_next(&call);) {
        for (struct span_walk m = span_walk(span_member(call.value, "function")); span_next(&m);) {
            bool is_name = span_is(m.key, "name");
            if (!is_name && !span_is(m.key, "arguments"))
                continue;
            buffer_add(out, (struct slice){ copied, (size_t)(m.value.data - copied) });
            copied = m.value.data + m.value.size;
            (is_name ? add_fitting_name : add_fitting_arguments)(out, m.value);
        }
    }
    buffer_add(out, slice_after(message, (size_t)(copied - message.data)));
}
