/* aide_files.h: whoever can change a hook's code gives its verdicts. */
#pragma once
#include "supervisor/registry/declaration.h"

/* Refuses and disables each hook, and `notify`, whose program or script everyone may write or a
 * `write` path covers. Adds them to `files_watched`. */
void aide_files_guard(struct declarations *declarations, struct faults *faults);
