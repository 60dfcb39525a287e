/* command_line.h: a command as the operator wrote it, for a tool or for one of its aides. */
#pragma once
#include "common/settings/table.h"
#include "supervisor/registry/declaration.h"

/* Each fills a `const struct node *`. */
extern const struct setting_type as_command, as_policy;

/* Sets `program` and `argv` from `command`, whose placeholders name some of `parameters`. */
void command_line_compile(struct reading *reading, const struct node *parameters,
                          struct declaration *tool);
/* The same for a command that takes no arguments: its braces are text, and its words expand. */
void command_line_compile_literal(struct reading *reading, struct declaration *server);
