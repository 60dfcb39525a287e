/* script.h: running one of a skill's scripts, which has often lost its run bit on the way. */
#pragma once
#include "common/error.h"
#include "common/slice.h"

/* Returns only if it fails. `arguments` is an array of strings and `input` a string: both are
 * spans, and may be absent. */
MUST_USE bool script_become(const char *path, struct slice arguments, struct slice input,
                            struct error *err);
