/* secrets.h: finds the secrets in an entry's values, and puts files in their place. */
#pragma once
#include "cli/import/entry.h"

/* Whether a variable, option or header of this name makes its value a secret. */
bool secret_is_named(const char *name, const char *value);
void secrets_remember(struct entry *entry, const char *secret);
/* Remembers each secret in the entry's URL, headers, environment and arguments. */
void secrets_find(struct entry *entry);
/* `text` as a declaration spells it: ${file:...} for each secret and unknown, and the rest literal.
 * The entry gains those files, in `folder` and named after `label`; none is written yet. */
const char *secrets_conceal(struct entry *entry, const char *folder, const char *label,
                            const char *text);
/* `text` with stars for each secret, to be shown. */
const char *secrets_scrub(const struct entry *entry, const char *text);
/* `text` so that the gateway expands nothing in it. */
const char *as_literal(struct arena *arena, const char *text);
