/* processing.h: a result's trip through its tool's result_processor. Part of an errand. */
#pragma once
#include "supervisor/backends/errand.h"

/* False if the tool's result could only be withheld, so that it had better not run. */
MUST_USE bool processing_can_start(const struct run_order *order, struct error *err);
/* NULL unless `order` runs a tool that has one. Otherwise `order` now asks for the whole result, as
 * `data`, and for no copy of it. */
struct processing *processing_new(struct run_order *order);
/* The errand's run has ended well with `outcome`. Replaces its result, and then calls its `done`;
 * if the processor fails, nothing is left of the result. */
void processing_start(struct errand *errand, const struct outcome *outcome);
void drop_processing(struct processing **pointer);
