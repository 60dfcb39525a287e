/* variables.h: what the clients expand in their files. */
#pragma once
#include "cli/import/entry.h"

/* Expands ~, ${VAR}, ${VAR:-default}, ${env:VAR}, ${input:ID}, ${workspaceFolder} and their kin. A
 * form without a value stays as it is, and joins the entry's unknowns. */
const char *variables_expand(struct entry *entry, const char *text);
const char *home_folder(void);
