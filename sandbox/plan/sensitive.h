/* sensitive.h: where people and systems keep keys, and what runs outside a sandbox. */
#pragma once
#include "common/arena.h"

/* Those places with keys that exist now: the system's, and each home's. */
struct strings sensitive_places(struct arena *arena);
/* These judge by the name alone. */
bool sensitive_holds_keys(const char *path);
bool sensitive_runs_outside(const char *path);
