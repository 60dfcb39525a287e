/* retry.h: whether, where and when a call is sent again after its backend's fault. */
#pragma once
#include "supervisor/backends/run.h"

#define MAX_RETRIED_REQUEST_BYTES MiB(1) /* of a tool; a conversation is kept whatever its size */

/* Whether a request is worth keeping. */
bool retry_is_possible(const struct call *call);
/* The order for the call's next attempt, which is counted. */
struct run_order retry_next_order(struct call *call);
/* After each attempt. True if `resume` will run from the loop, unless the call ends first; under
 * `may_move`, `call->tool` may then be another backend. */
MUST_USE bool retry_later(struct call *call, const struct run *run, const struct outcome *outcome,
                          bool may_move, void (*resume)(struct call *call));
/* What to tell the caller once there will be no more: an attempt that may have taken effect is not
 * hidden by a later one that never began, nor any failure by a backend that could not be sent the
 * request. */
const struct outcome *retry_last_word(const struct call *call, const struct run *run,
                                      const struct outcome *outcome);
