/* definition.h: what a server's definition of a tool is good for. */
#pragma once
#include "worker/mcp/calls/mirror.h"
#include "worker/mcp/lists/offer.h"
#include "worker/shared/schema/schema.h"

/* Compiles the `inputSchema` of a scanned definition, and finds its mirrored arguments. NULL says
 * why the tool cannot be offered. */
MUST_USE struct schema *definition_compile(struct slice definition, struct mirrors *mirrors,
                                           struct error *err);
/* Says MSG_ANNOUNCE, with whatever problem it has. */
void definition_announce(struct slice name, struct slice definition,
                         const struct listed_tool *listed);
