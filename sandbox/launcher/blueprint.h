/* blueprint.h: a plan on its way from the supervisor to a cell, as two sealed files. The second
 * holds what may be secret, which neither the launcher nor a keeper ever has in its memory. */
#pragma once
#include "sandbox/plan/plan.h"

struct blueprint {
    /* Without an environment. A file has its name and size, but no bytes. */
    struct plan plan;
    /* In the secrets: variables that each end with NUL, then the files' bytes, in order. */
    size_t environment_size;
};

/* In the supervisor. Sets the files among `fds`, or none. */
MUST_USE bool blueprint_seal(const struct plan *plan, int *fds, struct error *err);
/* In the launcher. `blueprint` starts zeroed, and is dropped whatever the outcome. */
MUST_USE bool blueprint_open(int file, struct blueprint *blueprint, struct error *err);
void drop_blueprint(struct blueprint *blueprint);
