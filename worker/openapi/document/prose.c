#include "worker/openapi/document/prose.h"

#include "common/text.h"

#include <ctype.h>

#define LONGEST_TAG 400
#define INLINE_TAGS " a b code em i span strong sup tt u "
#define BLOCK_TAGS " br div h1 h2 h3 h4 hr li ol p pre table tbody td th thead tr ul "

/* The size of the tag that `text` starts with, or 0. Others, such as <name>, are words. */
static size_t tag_size(const char *text, const char *known) {
    if (*text != '<')
        return 0;
    const char *name = text + 1 + (text[1] == '/');
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz1234");
    const char *end = memchr(text, '>', strnlen(text, LONGEST_TAG));
    char word[16];
    snprintf(word, sizeof word, " %.*s ", (int)MIN(length, 8), name);
    bool is_known = length > 0 && strchr(" />", name[length]) && strstr(known, word);
    return end && is_known ? (size_t)(end - text) + 1 : 0;
}

void prose_add(struct buffer *out, const char *text, size_t size) {
    scoped(buffer) struct buffer plain = { 0 };
    const char *start = text;
    for (bool owes_space = false;
         *text && plain.size <= size && (size_t)(text - start) < 8 * size;) {
        size_t gap = (unsigned char)*text <= ' ' ? 1 : tag_size(text, BLOCK_TAGS);
        size_t skipped = gap ? gap : tag_size(text, INLINE_TAGS);
        owes_space |= gap && plain.size;
        text += skipped;
        if (skipped)
            continue;
        if (owes_space)
            buffer_add_byte(&plain, ' ');
        owes_space = false;
        buffer_add_byte(&plain, *text++);
    }
    if (*text && plain.size > size / 2)
        text_add_cut(out, buffer_slice(&plain), size);
    else
        buffer_add(out, utf8_head(buffer_slice(&plain), size));
}

const char *prose_keep(struct arena *arena, const char *text, size_t size) {
    scoped(buffer) struct buffer plain = { 0 };
    prose_add(&plain, text, size);
    return arena_copy(arena, buffer_slice(&plain));
}

void prose_add_sentence(struct buffer *out, const char *text) {
    if (*text)
        buffer_format(out, "%s%s%s", out->size ? " " : "", text,
                      strchr(".!?:", text[strlen(text) - 1]) ? "" : ".");
}

void prose_add_identifier(struct buffer *out, struct slice text, const char *kept) {
    bool owes_gap = true;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        bool is_kept = isalnum((unsigned char)byte) || (byte && strchr(kept, byte));
        if (is_kept && owes_gap && out->size > 0)
            buffer_add_byte(out, '_');
        if (is_kept)
            buffer_add_byte(out, byte);
        owes_gap = !is_kept;
    }
}
