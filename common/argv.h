/* argv.h: a command's argument template. The supervisor compiles it from the operator's file, exec
 * supplies only values, and the sandbox fills it, so no message ever names a program. Exec fills
 * it too, with the same function, to refuse bad values with a useful error. */
#pragma once
#include "common/settings/document.h"
#include "common/trace_context.h"

/* Compiles a declaration's `command`, given its `parameters` (or NULL), into `template`: plain
 * bytes, which hold no pointer. `program` is the first word as written, borrowed from the node; the
 * template holds only the words after it. */
MUST_USE bool argv_compile(const struct node *command, const struct node *parameters,
                           const char **program, struct buffer *template, struct faults *faults);
/* Warns of a word that ends in `{{name}}`, `{ name }` or `${name}`, where that names a parameter.
 */
void argv_warn_of_lookalikes(const struct node *command, const struct node *parameters,
                             struct faults *warnings);
/* Adds the words as an operator would write them, each as an item of an open JSON array. */
void argv_describe(struct slice template, struct buffer *json);
/* The words before the first one that holds a placeholder or depends on a condition. */
struct strings argv_literals(struct slice template, struct arena *arena);
/* Of `program` and those words, the absolute paths that are run as a program or a script. */
struct strings argv_code_files(const char *program, struct slice template, struct arena *arena);

enum argv_use {
    ARGV_ONE,       /* takes one item, or none if the argument is absent */
    ARGV_ITEMS,     /* declared as an array: takes any number, and each becomes a word */
    ARGV_CONDITION, /* takes one item, which is not looked at, if the condition holds */
};

struct argv_placeholder {
    const char *name; /* borrowed from the template */
    enum argv_use use;
};

/* Takes the next placeholder or condition off `rest`, which starts as the whole template. */
bool argv_next_placeholder(struct slice *rest, struct argv_placeholder *placeholder);
/* The values hold, for each of those in turn, its items and then an end. */
void argv_add_item(struct buffer *values, struct slice text);
void argv_end_value(struct buffer *values);

/* A sandbox's input starts with this, then `size` bytes of values; the rest is standard input. */
struct argv_preamble {
    uint64_t size;
    struct trace_context trace; /* for TRACEPARENT */
};
#define MAX_ARGV_VALUES_BYTES MiB(1)
#define MAX_ARGV_WORD_BYTES (KiB(128) - 1) /* the kernel's limit, less the NUL */

/* Adds the words to `words`, each with a NUL after it. `values` is distrusted. */
MUST_USE bool argv_fill(struct slice template, struct slice values, struct buffer *words,
                        struct error *err);

struct argv_refusal {
    struct argv_placeholder placeholder;
    size_t item;        /* of ARGV_ITEMS */
    const char *reason; /* follows the argument's name in a sentence */
};

/* The same, for a caller who must say which argument was refused. */
MUST_USE bool argv_try_fill(struct slice template, struct slice values, struct buffer *words,
                            struct argv_refusal *refusal);
