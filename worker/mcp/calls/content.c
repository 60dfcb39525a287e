#include "worker/mcp/calls/content.h"

#include "worker/mcp/members.h"
#include "worker/shared/cut.h"

#define QUOTES 2

/* Absent unless it is a block of text. */
static struct slice text_of(struct slice block) {
    struct slice text = span_member(block, "text");
    return span_kind(text) == SPAN_STRING && span_is(span_member(block, "type"), "text")
               ? text
               : (struct slice){ 0 };
}

struct slice content_as_data(struct slice content, struct buffer *spare) {
    if (span_kind(content) != SPAN_ARRAY)
        return SLICE("[]");
    struct slice joined = { 0 };
    for (struct span_walk walk = span_walk(content); span_next(&walk);) {
        struct slice text = text_of(walk.value);
        if (!text.data)
            return content;
        if (!joined.data) {
            joined = text;
            continue;
        }
        if (spare->size == 0)
            buffer_add(spare, joined);
        spare->size--;
        buffer_add_text(spare, "\\n");
        buffer_add(spare, slice_after(text, 1));
        joined = buffer_slice(spare);
    }
    return joined.data ? joined : content;
}

/* Yields how many bytes of text there were. */
static size_t add_cut_blocks(struct slice content, size_t room, struct buffer *blocks) {
    size_t total = 0;
    for (struct span_walk walk = span_walk(content); span_next(&walk);) {
        struct slice text = text_of(walk.value);
        size_t size = text.data ? text.size - QUOTES : 0;
        if (size <= room) {
            put_json(blocks, NULL, walk.value);
        } else if (room > 0) {
            scoped(buffer) struct buffer kept = { 0 };
            cut_json(text, room + QUOTES, &kept);
            put_key(blocks, NULL);
            member_replace(blocks, walk.value, text, buffer_slice(&kept));
        }
        room -= MIN(size, room);
        total += size;
    }
    return total;
}

bool content_cut_text(struct slice result, size_t most, struct buffer *out) {
    struct slice content = span_member(result, "content");
    scoped(buffer) struct buffer blocks = { 0 };
    buffer_add_byte(&blocks, '[');
    size_t total = add_cut_blocks(content, most, &blocks);
    if (total <= most)
        return false;
    put_key(&blocks, NULL);
    buffer_format(
        &blocks,
        "{\"type\":\"text\",\"text\":\"[Cut to %zu of %zu bytes. For the rest, call again "
        "with narrower arguments.]\"}]",
        most, total);
    member_replace(out, result, content, buffer_slice(&blocks));
    return true;
}
