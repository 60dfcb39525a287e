/* runner.h: the command lines of npx, uvx and their kin. */
#pragma once
#include "cli/import/entry.h"

/* If the entry's arguments start with such a runner, called `name`, this fills in the package and
 * leaves only the server's own arguments. */
MUST_USE bool runner_read(struct entry *entry, const char *name);
