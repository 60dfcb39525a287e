/* document.h: an operator's YAML or JSON file as a tree that remembers its lines. Aliases and merge
 * keys are resolved; duplicate keys are refused. */
#pragma once
#include "common/arena.h"
#include "common/faults.h"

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

/* The tree lives in `arena`. NULL after a fault; an empty file is NODE_NULL. */
const struct node *document_read(const char *path, struct arena *arena, struct faults *faults);
const struct node *document_parse(const char *name, struct slice text, struct arena *arena,
                                  struct faults *faults);

/* NULL when there is no such member, or when `map` is NULL or no map. */
const struct node *node_member(const struct node *map, const char *key);
/* The deepest node on the way that a JSON pointer describes. */
const struct node *node_at_pointer(const struct node *root, const char *pointer);
/* Numbers keep their digits, and maps their order. */
void node_add_json(const struct node *node, struct buffer *out);
/* Yields false. */
PRINTF(3, 4)
bool node_fault(const struct node *node, struct faults *faults, const char *format, ...);
