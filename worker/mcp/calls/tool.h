/* tool.h: the server's tools as the supervisor has declared them, by generation. */
#pragma once
#include "worker/mcp/lists/definition.h"
#include "worker/shared/tool_table.h"

struct declared_tool {
    struct tool_entry entry;
    char *name;            /* the server's own */
    struct buffer members; /* of a call's `params`, up to where its arguments go */
    struct digest digest;
    struct schema *schema;        /* NULL if it has a problem */
    struct schema *output_schema; /* NULL if it has none that can be used */
    char *problem;
    struct mirrors mirrors;
};

void declared_tool_add(uint64_t generation, const struct message_declare *declare);
/* Borrowed until its generation is retired. NULL if there is none. */
const struct declared_tool *declared_tool_find(uint64_t generation, uint64_t index);
void declared_tools_retire(uint64_t generation);
