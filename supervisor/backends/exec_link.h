/* exec_link.h: the supervisor's end of the exec worker, which compiles each generation's schemas
 * and announces the tools that it can serve. */
#pragma once
#include "supervisor/backends/backend.h"

extern struct backend exec_backend;
extern const struct adapter exec_adapter;
void exec_probe(struct probe *probe);
void exec_stop_probe(struct probe *probe);

MUST_USE bool exec_link_start(struct error *err);

/* Has exec compile a load that does not serve yet, one at a time. What it rejects is added to
 * `faults`. `on_compiled` runs from the loop, or at once if there is nothing to compile. */
void exec_link_compile(struct load *load, struct faults *faults, void (*on_compiled)(void));
void exec_link_retire(uint64_t generation);
