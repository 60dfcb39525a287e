#include "worker/shared/schema/tree.h"

#include "common/json/chunk.h"
#include "common/text.h"

#define LONGEST_ECHO 64

struct builder {
    struct slice json;
    struct chunk strings;
    struct buffer *cells;
};

static struct cell *cell_at(struct buffer *cells, size_t offset) {
    return (struct cell *)(cells->data + offset);
}

static inline void add_cell(struct builder *builder, const char *at, const char *after) {
    *(struct cell *)buffer_reserve(builder->cells, sizeof(struct cell)) =
        (struct cell){ (uint32_t)(at - builder->json.data), (uint32_t)(after - at) };
    builder->cells->size += sizeof(struct cell);
}

static const char *add_container(struct builder *builder, const char *at);

/* Yields the place after the value at `at`. */
static ALWAYS_INLINE const char *add_value(struct builder *builder, const char *at) {
    if (*at == '{' || *at == '[')
        return add_container(builder, at);
    const char *after = *at == '"' ? chunk_skip_string(&builder->strings)
                                   : lexical_skip_scalar(at, builder->strings.end);
    add_cell(builder, at, after);
    return after;
}

static const char *add_container(struct builder *builder, const char *at) {
    const char *end = builder->strings.end;
    struct buffer *cells = builder->cells;
    size_t own = cells->size;
    add_cell(builder, at, at);
    while (*at != '}' && *at != ']') {
        at = lexical_skip_space(at + 1, end);
        if (*at != '}' && *at != ']')
            at = lexical_skip_space(add_value(builder, at), end);
    }
    cell_at(cells, own)->extent = (uint32_t)((cells->size - own) / sizeof(struct cell));
    return at + 1;
}

struct value tree_build(struct slice json, struct buffer *cells) {
    const char *end = json.data + json.size;
    struct builder builder = { json, { .next = json.data, .end = end }, cells };
    add_value(&builder, lexical_skip_space(json.data, end));
    return (struct value){ json.data, cell_at(cells, 0) };
}

/* Only closing brackets and white space follow the last cell inside a container. */
struct slice tree_span(struct value value) {
    if (!tree_is_container(value))
        return tree_token(value);
    const char *start = value.text + value.cell->start, *end = start + 1;
    struct tree_walk walk = tree_walk(value);
    while (tree_next(&walk))
        continue;
    if (walk.value.cell != value.cell) {
        struct slice last = tree_span(walk.value);
        end = last.data + last.size;
    }
    while (*end != '}' && *end != ']')
        end++;
    return (struct slice){ start, (size_t)(end + 1 - start) };
}

size_t tree_count(struct value container) {
    size_t count = 0;
    for (struct tree_walk walk = tree_walk(container); tree_next(&walk);)
        count++;
    return count;
}

struct value tree_member(struct value object, const char *name) {
    for (struct tree_walk walk = tree_walk(object); walk.in_object && tree_next(&walk);)
        if (span_is(tree_token(tree_key(walk.value)), name))
            return walk.value;
    return (struct value){ 0 };
}

bool tree_is_true(struct value value) {
    return value.cell && value.text[value.cell->start] == 't';
}

struct tree_walk tree_toward(struct value container, const struct cell *target) {
    struct tree_walk walk = tree_walk(container);
    while (tree_next(&walk) && walk.next <= target)
        continue;
    return walk;
}

void tree_describe(struct value value, struct buffer *out) {
    if (tree_is_container(value)) {
        buffer_add_text(out, tree_kind(value) == SPAN_ARRAY ? "an array" : "an object");
        return;
    }
    struct slice token = tree_token(value);
    text_add_printable(out, utf8_head(token, LONGEST_ECHO));
    if (token.size > LONGEST_ECHO)
        buffer_add_text(out, "...");
}
