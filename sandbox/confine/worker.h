/* worker.h: for a worker that confine_worker does not suit. */
#pragma once
#include "sandbox/confine/filter.h"

/* The calls of every worker, and those that `rights` add. */
struct filter worker_allowlist(unsigned rights);
/* What no worker may do with those calls. It is installed first. */
struct filter worker_refusals(void);
