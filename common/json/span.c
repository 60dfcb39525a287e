/* The half of scan.h that trusts its input. */
#include "common/json/chunk.h"
#include "common/json/scan.h"
#include "common/text.h"

enum span_kind span_kind(struct slice value) {
    if (!value.data || value.size == 0)
        return SPAN_ABSENT;
    switch (value.data[0]) {
    case '{': return SPAN_OBJECT;
    case '[': return SPAN_ARRAY;
    case '"': return SPAN_STRING;
    case 'n': return SPAN_NULL;
    case 't':
    case 'f': return SPAN_BOOLEAN;
    default: return SPAN_NUMBER;
    }
}

static inline lexical_block mark_quotes(lexical_block block) {
    return block == '"';
}

static inline lexical_block mark_brackets(lexical_block block) {
    lexical_block folded = block | 0x20; /* a bracket becomes a brace */
    return (folded == '{') | (folded == '}');
}

static inline lexical_block mark_escapes(lexical_block block) {
    return (block == '\\') | (block == '"');
}

static const char *skip_escaped_string(const char *at, const char *end) {
    return chunk_skip_string(&(struct chunk){ .next = at, .end = end });
}

static inline const char *skip_string(const char *at, const char *end) {
    const char *quote = lexical_find(at + 1, end, mark_quotes);
    return quote[-1] == '\\' ? skip_escaped_string(at, end) : quote + 1;
}

static const char *skip_container(const char *at, const char *end) {
    struct chunk chunk = { .next = at, .end = end };
    for (size_t depth = 0;;) {
        chunk_advance(&chunk);
        chunk_skip_plain(&chunk);
        uint64_t outside = ~chunk.inside;
        for (uint64_t left = outside ? CHUNK_MARK(&chunk, mark_brackets(block)) & outside : 0;
             left;) {
            const char *bracket = chunk_take(&chunk, &left);
            depth = (*bracket | 0x20) == '{' ? depth + 1 : depth - 1;
            if (depth == 0)
                return bracket + 1;
        }
    }
}

struct slice span_first(struct slice rest) {
    const char *at = rest.data, *end = at + rest.size;
    const char *after = *at == '"'                 ? skip_string(at, end)
                        : *at == '{' || *at == '[' ? skip_container(at, end)
                                                   : lexical_skip_scalar(at, end);
    return (struct slice){ at, (size_t)(after - at) };
}

struct span_walk span_walk(struct slice container) {
    enum span_kind kind = span_kind(container);
    if (kind != SPAN_OBJECT && kind != SPAN_ARRAY)
        return (struct span_walk){ 0 };
    return (struct span_walk){ .rest = slice_after(container, 1),
                               .in_object = kind == SPAN_OBJECT };
}

struct span_walk span_walk_outlined(struct slice container, const struct span_outline *outline) {
    struct span_walk walk = span_walk(container);
    walk.outline = outline;
    return walk;
}

static inline struct slice first_by_outline(struct slice rest, const struct span_outline *outline) {
    for (size_t i = 0; outline && i < outline->count; i++)
        if (outline->values[i].data == rest.data)
            return outline->values[i];
    return span_first(rest);
}

/* Takes the next key or value, and the punctuation after it. Absent at the container's end. */
static inline struct slice take_part(struct slice *rest, const struct span_outline *outline) {
    const char *end = rest->data + rest->size;
    const char *at = lexical_skip_space(rest->data, end);
    if (end - at <= 1)
        return (struct slice){ 0 };
    struct slice part = first_by_outline((struct slice){ at, (size_t)(end - at) }, outline);
    at = lexical_skip_space(at + part.size, end) + 1;
    *rest = (struct slice){ at, (size_t)(end - at) };
    return part;
}

bool span_next(struct span_walk *walk) {
    if (walk->rest.size == 0)
        return false;
    if (walk->in_object)
        walk->key = take_part(&walk->rest, NULL);
    walk->value = take_part(&walk->rest, walk->outline);
    return walk->value.data;
}

struct slice span_outlined_member(const struct span_outline *outline, struct slice object,
                                  const char *name) {
    for (struct span_walk walk = span_walk_outlined(object, outline);
         walk.in_object && span_next(&walk);)
        if (span_is(walk.key, name))
            return walk.value;
    return (struct slice){ 0 };
}

struct slice span_member(struct slice object, const char *name) {
    return span_outlined_member(NULL, object, name);
}

/* Takes the next character off the inside of a string. -1 at the closing quote. */
static int32_t take_character(struct slice *rest) {
    uint32_t code = (unsigned char)rest->data[0];
    if (code == '"')
        return -1;
    size_t size = code == '\\'  ? lexical_escape(rest->data, rest->data + rest->size, &code)
                  : code < 0x80 ? 1
                                : utf8_decode(*rest, &code);
    *rest = slice_after(*rest, size);
    return (int32_t)code;
}

bool span_is(struct slice value, const char *text) {
    if (span_kind(value) != SPAN_STRING)
        return false;
    const char *at = value.data + 1;
    for (; *at == *text && *at != '\\' && *at != '"' && !(*at & 0x80); text++)
        at++;
    if (*at != '\\' && !(*at & 0x80))
        return *at == '"' && !*text;
    struct slice rest = slice_after(value, (size_t)(at - value.data));
    for (size_t size; *text; text += size) {
        uint32_t code = (unsigned char)*text;
        size = code < 0x80 ? 1 : utf8_decode((struct slice){ text, strnlen(text, 4) }, &code);
        if (size == 0 || take_character(&rest) != (int32_t)code)
            return false;
    }
    return rest.data[0] == '"';
}

int span_compare(struct slice string, struct slice other) {
    string = slice_after(string, 1);
    other = slice_after(other, 1);
    for (;;) {
        int32_t code = take_character(&string), other_code = take_character(&other);
        if (code != other_code || code < 0)
            return code - other_code;
    }
}

void span_unescape(struct slice string, struct buffer *out) {
    if (span_kind(string) != SPAN_STRING)
        return;
    const char *at = string.data + 1, *end = string.data + string.size;
    buffer_reserve(out, string.size); /* no escape is shorter than what it stands for */
    for (;;) {
        const char *stop = *at == '\\' ? at : lexical_find(at, end, mark_escapes);
        memcpy(out->data + out->size, at, (size_t)(stop - at));
        out->size += (size_t)(stop - at);
        if (*stop == '"')
            return;
        uint32_t code;
        at = stop + lexical_escape(stop, end, &code);
        if (code < 0x80)
            out->data[out->size++] = (char)code;
        else
            utf8_add(out, code);
    }
}

struct slice span_characters(struct slice string, struct buffer *spare) {
    struct slice inside = { string.data + 1, string.size - 2 };
    if (!memchr(inside.data, '\\', inside.size))
        return inside;
    spare->size = 0;
    span_unescape(string, spare);
    return buffer_slice(spare);
}
