/* declaration.h: an entry, written as a declaration. */
#pragma once
#include "cli/import/entry.h"

/* The line that starts it, by which a later import of `source` knows it. */
const char *declaration_heading(const struct entry *entry, const char *source);
/* Sets the entry's declaration, state and secret files, which belong in `secrets_folder`. */
void declaration_compose(struct entry *entry, const char *source, const char *secrets_folder);
