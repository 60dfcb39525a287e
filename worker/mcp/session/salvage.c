#include "worker/mcp/session/salvage.h"

#include "common/json/lexical.h"
#include "worker/mcp/wire/oversize.h"

#define REPLACEMENT SLICE("\\ufffd")
#define MOST_BRACES_TRIED 64

bool salvage_characters(struct slice text, struct buffer *out) {
    const char *copied = text.data, *end = text.data + text.size;
    for (const char *at = copied; (at = memchr(at, '\\', (size_t)(end - at)));) {
        uint32_t code;
        size_t size = lexical_escape(at, end, &code);
        if (size == 0 && lexical_unit(at, end) >= 0) {
            buffer_add(out, (struct slice){ copied, (size_t)(at - copied) });
            buffer_add(out, REPLACEMENT);
            copied = at + REPLACEMENT.size;
        }
        at += MAX(size, (size_t)1);
    }
    if (copied == text.data)
        return false;
    buffer_add(out, (struct slice){ copied, (size_t)(end - copied) });
    return true;
}

struct slice salvage_answer(struct slice line) {
    size_t tried = 0;
    for (size_t at = 0; at < line.size && tried < MOST_BRACES_TRIED; at++) {
        if (line.data[at] != '{')
            continue;
        if (oversize_answer_id_in(slice_after(line, at)))
            return slice_after(line, at);
        tried++;
    }
    return (struct slice){ 0 };
}
