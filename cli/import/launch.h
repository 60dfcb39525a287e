/* launch.h: what an entry's command really starts. */
#pragma once
#include "cli/import/entry.h"

/* Takes wrappers and package runners off the entry's arguments. That leaves it with a URL, a
 * package, or a program with an absolute path. */
MUST_USE bool launch_understand(struct entry *entry);
