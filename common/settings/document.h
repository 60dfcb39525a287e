/* document.h: an operator's YAML or JSON file as a tree that remembers its lines. Aliases and merge
 * keys are resolved; duplicate keys are refused. */
#pragma once
#include "common/arena.h"
#include "common/faults.h"

#define MAX_DOCUMENT_BYTES MiB(2)
#define MAX_EXPANDED_BYTES MiB(4) /* with every alias written out */
#define MAX_DOCUMENT_DEPTH 100

enum node_kind {
    NODE_NULL,
    NODE_BOOLEAN,
    NODE_NUMBER,
    NODE_STRING,
    NODE_LIST,
    NODE_MAP
};

struct node {
    enum node_kind kind;
    const char *file;
    unsigned line;
    struct slice text;         /* of a scalar, as written, with a NUL after it */
    const struct node **keys;  /* of a map, in order; scalars */
    const struct node **items; /* of a list, or a map's values */
    size_t count;
};

/* The tree lives in `arena`. NULL after a fault that ends the reading; after a lesser one, such as
 * a duplicate key, the rest is there to be checked. An empty file is NODE_NULL. */
const struct node *document_read(const char *path, struct arena *arena, struct faults *faults);
const struct node *document_parse(const char *name, struct slice text, struct arena *arena,
                                  struct faults *faults);
/* With another bound than MAX_EXPANDED_BYTES. */
const struct node *document_parse_within(const char *name, struct slice text, size_t most_expanded,
                                         struct arena *arena, struct faults *faults);

/* NULL when there is no such member, or when `map` is NULL or no map. */
const struct node *node_member(const struct node *map, const char *key);
/* The deepest node on the way that a JSON pointer describes. */
const struct node *node_at_pointer(const struct node *root, const char *pointer);
/* Numbers keep their digits, and maps their order. */
void node_add_json(const struct node *node, struct buffer *out);
/* What YAML 1.2 makes of `text` without quotes. */
enum node_kind node_kind_of_plain(struct slice text);
/* "a list", "a number" and so on. */
const char *node_kind_name(const struct node *node);
/* Yields false. */
PRINTF(3, 4)
bool node_fault(const struct node *node, struct faults *faults, const char *format, ...);

static inline bool node_is_scalar(const struct node *node) {
    return node->kind != NODE_LIST && node->kind != NODE_MAP;
}
