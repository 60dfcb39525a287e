/* backends.h: declarations that share a name. A call is admitted for one and may be served by
 * another, so all of them must be guarded alike. */
#pragma once
#include "supervisor/registry/registry.h"

/* Gives each declaration its `place` and `label`. They are sorted by name. */
void backends_label(struct declarations *declarations, const struct config *config,
                    struct faults *faults);
/* A command is not taken for read-only, by its policy alone, beside a backend that is not. */
void backends_settle_read_only(struct declarations *declarations);
/* Refuses those whose files guard them differently, and warns of a `retry` that can do little. */
void backends_vet(struct load *load, struct faults *faults);
/* Finds the backends of each name among the sorted `tools`, and gives the name to the first that is
 * served. Withholds one that its server's list has left guarded otherwise. */
void backends_join(struct registry *registry);
/* By name, then priority, then file. */
int backends_compare(const struct declaration *a, const struct declaration *b);
