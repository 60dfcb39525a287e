/* services.h: the calls of a tool that are more than a run. */
#pragma once
#include "supervisor/calls/call.h"

/* Of a tool that is dangerous or has a hook, or one that names an approval. */
extern const struct service guarded_service;
/* From now on no call waits for a decision: each is told that its approval is pending. */
void guarded_end_waiting(void);

extern const struct service dry_run_service;
extern const struct service hook_test_service;
