/* likeness.h: whether two backends of one tool are guarded alike. */
#pragma once
#include "supervisor/registry/load.h"

/* The key of the first guard in which they differ, or NULL. */
const char *guard_that_differs(const struct declaration *a, const struct declaration *b,
                               const struct load *load);
