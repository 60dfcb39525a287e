/* concealment.h: writes text without the secrets that were found in its entry. */
#pragma once
#include "cli/import/entry.h"

/* `text` as a declaration spells it: ${file:...} for each secret and unknown, and the rest literal.
 * The entry gains those files, in `folder` and named after `label`; none is written yet. */
const char *secrets_conceal(struct entry *entry, const char *folder, const char *label,
                            const char *text);
/* `text` with stars for each secret, to be shown. */
const char *secrets_scrub(const struct entry *entry, const char *text);
/* `text` so that the gateway expands nothing in it. */
const char *as_literal(struct arena *arena, const char *text);
