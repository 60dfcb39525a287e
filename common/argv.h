/* argv.h: a command's argument template. The supervisor compiles it from the operator's file, exec
 * supplies only values, and the sandbox fills it, so no message ever names a program. Exec fills
 * it too, with the same function, to refuse bad values with a useful error. */
#pragma once
#include "common/settings/document.h"

/* Compiles a declaration's `command`, given its `parameters` (or NULL), into `template`: plain
 * bytes, which hold no pointer. `program` is the first word as written, borrowed from the node; the
 * template holds only the words after it. */
MUST_USE bool argv_compile(const struct node *command, const struct node *parameters,
                           const char **program, struct buffer *template, struct faults *faults);
/* Adds the words as an operator would write them, each as an item of an open JSON array. */
void argv_describe(struct slice template, struct buffer *json);

/* A sandbox's input starts with this, then `size` bytes of values; the rest is standard input. */
struct argv_preamble {
    uint32_t size;
};
#define MAX_ARGV_VALUES_BYTES MiB(1)

/* Adds the words to `words`, each with a NUL after it. `values` is distrusted. */
MUST_USE bool argv_fill(struct slice template, struct slice values, struct buffer *words,
                        struct error *err);
