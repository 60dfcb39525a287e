/* local_tool.h: one file's declaration of a local command. */
#pragma once
#include "supervisor/registry/declaration.h"
#include "supervisor/registry/policies.h"

extern const struct setting local_tool_settings[];

/* False if `root` yields nothing that could be checked further. After lesser faults it is true,
 * and the declaration is not enabled. */
MUST_USE bool local_tool_read(const struct node *root, const struct config *config,
                              struct policies *policies, struct declaration *declaration);
