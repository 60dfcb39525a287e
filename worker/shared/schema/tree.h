/* tree.h: scanned JSON, indexed in one pass so that nothing is read twice to step over it. Values
 * keep their own bytes: numbers their digits, strings their escapes. */
#pragma once
#include "common/json/scan.h"

/* One for each value and each key, in the order of the text. */
struct cell {
    uint32_t start;
    uint32_t extent; /* a scalar's bytes; a container's cells, its own included */
};

struct value {
    const char *text;        /* the whole document */
    const struct cell *cell; /* NULL when absent */
};

/* The result borrows `json` and `cells`, which must be empty. */
struct value tree_build(struct slice json, struct buffer *cells);

static inline enum span_kind tree_kind(struct value value) {
    static const unsigned char kinds[256] = {
        ['{'] = SPAN_OBJECT, ['['] = SPAN_ARRAY,          ['"'] = SPAN_STRING,
        ['n'] = SPAN_NULL,   ['t'] = SPAN_BOOLEAN,        ['f'] = SPAN_BOOLEAN,
        ['-'] = SPAN_NUMBER, ['0' ... '9'] = SPAN_NUMBER,
    };
    return value.cell ? kinds[(unsigned char)value.text[value.cell->start]] : SPAN_ABSENT;
}

static inline bool tree_is_container(struct value value) {
    return (value.text[value.cell->start] | 0x20) == '{'; /* a bracket becomes a brace */
}

/* The bytes of a scalar. */
static inline struct slice tree_token(struct value scalar) {
    return (struct slice){ scalar.text + scalar.cell->start, scalar.cell->extent };
}

/* Whether a number is short, and has neither a point nor an exponent. */
static inline bool tree_is_plain_integer(struct value number) {
    struct slice token = tree_token(number);
    bool is_plain = token.size <= sizeof "-9223372036854775808";
    for (size_t i = 1; is_plain && i < token.size; i++)
        is_plain = token.data[i] >= '0' && token.data[i] <= '9';
    return is_plain;
}

static inline const struct cell *tree_after(struct value value) {
    return value.cell + (tree_is_container(value) ? value.cell->extent : 1);
}

/* The key of a value that is an object's member. */
static inline struct value tree_key(struct value member) {
    return (struct value){ member.text, member.cell - 1 };
}

/* for (struct tree_walk w = tree_walk(v); tree_next(&w);) A scalar has no members. */
struct tree_walk {
    struct value value;
    size_t index;
    const struct cell *next, *end;
    bool in_object;
};

static inline struct tree_walk tree_walk(struct value container) {
    return (struct tree_walk){ .value = container,
                               .index = SIZE_MAX,
                               .next = container.cell + 1,
                               .end = tree_after(container),
                               .in_object = tree_kind(container) == SPAN_OBJECT };
}

static inline bool tree_next(struct tree_walk *walk) {
    if (walk->next == walk->end)
        return false;
    walk->value.cell = walk->next + walk->in_object;
    walk->next = tree_after(walk->value);
    walk->index++;
    return true;
}

/* The bytes of any value. */
struct slice tree_span(struct value value);
size_t tree_count(struct value container);
struct value tree_member(struct value object, const char *name);
bool tree_is_true(struct value value);
/* The walk of `container`, stopped at the member that is or holds `target`, or whose key it is. */
struct tree_walk tree_toward(struct value container, const struct cell *target);
/* Adds a scalar as it was written, cut short if it is long, or else "an array" or "an object". */
void tree_describe(struct value value, struct buffer *out);
