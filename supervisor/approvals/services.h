/* services.h: the calls of a tool that are more than a run. */
#pragma once
#include "supervisor/calls/call.h"

/* Of a tool that is dangerous or has a hook, or one that names an approval. */
extern const struct service guarded_service;
extern const struct service dry_run_service;
extern const struct service hook_test_service;
