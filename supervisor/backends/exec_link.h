/* exec_link.h: the supervisor's end of the exec worker, which compiles each generation's schemas
 * and announces the tools that it can serve. */
#pragma once
#include "supervisor/registry/registry.h"

MUST_USE bool exec_link_start(struct error *err);
/* NULL while exec is down. */
struct channel *exec_link_channel(void);

/* Has exec compile a registry that does not serve yet, one at a time. What it rejects is added to
 * `faults`. `on_compiled` runs from the loop, or at once if there is nothing to compile. */
void exec_link_compile(struct registry *registry, struct faults *faults, void (*on_compiled)(void));
void exec_link_retire(uint64_t generation);
