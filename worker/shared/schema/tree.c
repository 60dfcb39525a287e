#include "worker/shared/schema/tree.h"

#include "common/json/lexical.h"
#include "common/text.h"

#define LONGEST_ECHO 64

static struct cell *cell_at(struct buffer *cells, size_t offset) {
    return (struct cell *)(cells->data + offset);
}

/* Yields the place after the value at `at`. */
static const char *add_cells(struct slice json, const char *at, struct buffer *cells) {
    const char *end = json.data + json.size;
    size_t own = cells->size;
    if (cells->size == cells->capacity)
        buffer_reserve(cells, sizeof(struct cell));
    cells->size += sizeof(struct cell);
    cell_at(cells, own)->start = (uint32_t)(at - json.data);
    if (*at != '{' && *at != '[') {
        size_t size = span_first((struct slice){ at, (size_t)(end - at) }).size;
        cell_at(cells, own)->extent = (uint32_t)size;
        return at + size;
    }
    while (*at != '}' && *at != ']') {
        at = lexical_skip_space(at + 1, end);
        if (*at != '}' && *at != ']')
            at = lexical_skip_space(add_cells(json, at, cells), end);
    }
    cell_at(cells, own)->extent = (uint32_t)((cells->size - own) / sizeof(struct cell));
    return at + 1;
}

struct value tree_build(struct slice json, struct buffer *cells) {
    add_cells(json, lexical_skip_space(json.data, json.data + json.size), cells);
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
