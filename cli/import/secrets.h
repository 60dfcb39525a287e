/* secrets.h: finds the secrets in an entry's values. */
#pragma once
#include "cli/import/entry.h"

/* Whether a variable, option or header of this name makes its value a secret. */
bool secret_is_named(const char *name, const char *value);
/* Whether a value that the file left to the environment is better kept out of a declaration too. */
bool secret_may_be_kept_in(const char *variable, const char *value);
void secrets_remember(struct entry *entry, const char *secret);
/* Remembers each secret in the entry's URL, headers, environment and arguments. */
void secrets_find(struct entry *entry);
