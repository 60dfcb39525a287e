/* consultation.h: one run of the advisor, in a sandbox that shows it the host. */
#pragma once
#include "supervisor/advice/evidence.h"
#include "supervisor/registry/load.h"

struct consultation;

/* `advice` is borrowed, and NULL if there is none, for the reason in `why`. */
typedef void consultation_done(void *owner, const struct advice *advice, const char *why);

/* Fills in what `evidence` and the gateway's settings say. `sandbox` is the plan to judge by.
 * `done` runs once, from the loop, and the consultation is then gone. NULL says why it cannot
 * begin. */
MUST_USE struct consultation *consultation_start(const struct load *load, struct brief brief,
                                                 const struct plan *sandbox,
                                                 const struct evidence *evidence,
                                                 consultation_done *done, void *owner,
                                                 struct error *err);
/* `done` does not follow. */
void drop_consultation(struct consultation **pointer);
