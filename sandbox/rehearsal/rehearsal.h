/* rehearsal.h: a dry run. The command really runs, with no network, on a copy-on-write overlay of
 * each writable folder, and what it writes stays in the rehearsal's own folder:
 *
 *     ground             where the changes belong: the supervisor's, and read by ground.h
 *     work/layers/N/     the overlay's `upper` and `work` for the Nth root; mounted `userxattr`
 *     work/...           the stage worker's own files
 *
 * Runs in the supervisor. */
#pragma once
#include "sandbox/plan/plan.h"

/* Fills `folder`, which exists and is empty, and gives a plan for one lease, after which the pool
 * keeps nothing of it. NULL says, as a phrase, why no faithful overlay can be made
 * (ERR_TOOL_FAILED); or what else failed. A plan that writes nowhere has no roots. */
MUST_USE struct plan *rehearsal_prepare(const struct plan *plan, const char *folder,
                                        struct error *err);
