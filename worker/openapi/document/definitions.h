/* definitions.h: a document's schemas, of whatever dialect, in JSON Schema 2020-12. Each is written
 * once, however many use it, and refers to the others as #/$defs/NAME. */
#pragma once
#include "worker/openapi/document/source.h"

#define LONGEST_NOTE 400 /* the description of a value */

/* Members of a schema for bytes. */
#define FILE_OR_TEXT_RULES                                                                         \
    "\"type\":[\"string\",\"object\"],\"properties\":{"                                            \
    "\"text\":{\"type\":\"string\"},\"base64\":{\"type\":\"string\"},"                             \
    "\"filename\":{\"type\":\"string\"},\"content_type\":{\"type\":\"string\"}},"                  \
    "\"additionalProperties\":false"
#define FILE_RULES FILE_OR_TEXT_RULES ",\"contentEncoding\":\"base64\""
#define FILE_OBJECT_NOTE "an object with text or base64, and perhaps filename and content_type."
#define FILE_NOTE "A file: its bytes in base64, or " FILE_OBJECT_NOTE

/* How a schema is used, where that changes what is written. */
enum variant {
    VARIANT_BASE = 1 << 0,      /* by its own alternatives, and so without them */
    VARIANT_MULTIPART = 1 << 1, /* its binary properties are files */
    VARIANT_OPEN = 1 << 2,      /* extended by allOf, so that it cannot forbid other properties */
};

struct definition {
    struct {
        const struct node *schema; /* only while the document loads */
        uintptr_t variant;
    } key;
    const char *name; /* once something refers to it */
    const char *description;
    struct slice annotated, bare; /* its other members, without the braces */
    struct definition **uses;
    size_t use_count;
    const struct error *fault;
    bool is_written;
    bool is_sound; /* as is all that it leads to */
};

struct definitions {
    struct source *source;
    struct arena *arena; /* the document's */
    bool is_2020_12;     /* what stands beside a $ref counts */
    struct map by_key, by_name;
};

/* NULL if it, or anything that it leads to, is at fault. */
MUST_USE struct definition *definitions_need(struct definitions *definitions,
                                             const struct node *schema, enum variant variant,
                                             struct error *err);
/* Notes that `user` refers to `schema`, by a $ref with that text, and yields its name. */
const char *definitions_refer(struct definitions *definitions, struct definition *user,
                              const struct node *schema, enum variant variant, struct slice text);
void drop_definitions(struct definitions *definitions);

/* Definitions, each once, in the order in which they were met. Zeroed, it is empty. */
struct closure {
    struct definition **items;
    size_t count;
    struct map known;
    struct arena arena;
};
void closure_add_uses(struct closure *closure, const struct definition *user);
void drop_closure(struct closure *closure);
