/* aide_files.h: whoever can change a hook's code gives its verdicts. */
#pragma once
#include "supervisor/registry/declaration.h"

/* Refuses and disables each hook, and `notify`, whose program or script everyone may write or a
 * `write` path covers. Adds them to `files_watched`. */
void aide_files_guard(struct declarations *declarations, struct faults *faults);
/* The same test, of any file that must stay the operator's own. */
MUST_USE bool aide_files_is_safe(struct declarations *declarations, const char *path,
                                 struct error *err);
