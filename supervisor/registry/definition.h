/* definition.h: a declaration's schemas, and the JSON in which clients and exec get them. */
#pragma once
#include "common/settings/table.h"
#include "supervisor/registry/declaration.h"

/* Each fills a `const struct node *`. */
extern const struct setting_type as_schema, as_parameters;

/* Sets `tool->definition`, from its description and schemas. */
bool definition_write(struct reading *reading, struct declaration *tool);
