/* mirror.h: arguments that a tool's schema wants repeated as HTTP headers, by `x-mcp-header`. */
#pragma once
#include "common/arena.h"
#include "common/buffer.h"
#include "common/error.h"

#define MAX_MIRRORS 64

/* Zeroed, there are none. */
struct mirrors {
    struct arena arena;
    struct mirror {
        const char *name;    /* after Mcp-Param- */
        struct strings path; /* of the argument */
    } * items;
    size_t count;
};

/* False if the schema uses the keyword as MCP forbids. */
MUST_USE bool mirrors_find(struct slice schema, struct mirrors *mirrors, struct error *err);
void drop_mirrors(struct mirrors *mirrors);
/* Whether a client's `headers`, as in a context, say what its arguments say. */
MUST_USE bool mirrors_agree(const struct mirrors *mirrors, struct slice arguments,
                            struct slice headers, struct error *err);
/* Adds a line for each that has a value, and for those of `headers` that are none of these. */
void mirrors_add_headers(const struct mirrors *mirrors, struct slice arguments,
                         struct slice headers, struct buffer *out);
/* Adds a line, with the value in base64 unless it is safe as it is. */
void mirror_add_header(const char *prefix, struct slice name, struct slice value,
                       struct buffer *out);
