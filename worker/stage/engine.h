/* engine.h: applies, undoes and recovers the changes of a manifest. docs/staging.md tells how. */
#pragma once
#include "common/ipc/message.h"
#include "sandbox/rehearsal/ground.h"

/* `failure` starts as ERR_NONE and receives the outcome. False if the real files are neither as
 * before nor as after, and need a recovery; `failure` then says what stopped this one. */
MUST_USE bool engine_run(const struct ground *ground, const struct message_stage_order *order,
                         bool *is_applied, struct error *failure);
