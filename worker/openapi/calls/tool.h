/* tool.h: a tool as the supervisor has declared it, and the operation that has just that
 * definition. So a call never runs under another method, path or schema than it was admitted with.
 */
#pragma once
#include "worker/openapi/listing/edition.h"
#include "worker/shared/tool_table.h"

struct rest_tool {
    struct tool_entry entry;
    char *name;
    struct digest digest;
    struct buffer declared_rules;
    struct edition *edition; /* the latest that had it, or NULL; then so are the next two */
    const struct bound_operation *bound;
    const struct schema *schema;
    char *problem; /* why it cannot be called, or NULL */
};

void rest_tool_add(uint64_t generation, const struct message_declare *declare);
/* Borrowed until its generation is retired. NULL if there is none. */
const struct rest_tool *rest_tool_find(uint64_t generation, uint64_t index);
void rest_tools_retire(uint64_t generation);
/* The document has been read again. */
void rest_tools_follow_edition(void);
