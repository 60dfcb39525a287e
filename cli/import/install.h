/* install.h: installs an entry's package, in a sandbox that has only the registry and one folder.
 *
 * That takes two steps, each a call of installers/NAME: `prepare` runs none of the package's code,
 * and `finish` may. Nothing that `finish` prints or leaves is trusted. */
#pragma once
#include "cli/import/mirror.h"
#include "common/settings/config.h"

/* Sets the entry's program, and the package's version and its folder, a new one in `parent`.
 * A failure leaves that folder for the caller to remove. */
MUST_USE bool install_package(struct entry *entry, const struct mirror *mirror, const char *parent,
                              const struct config *config);
