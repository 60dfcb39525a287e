/* learning.h: CALL_LEARN. A tool or a stdio server runs under observation, in a sandbox that shows
 * it the host and lets nothing out, and the advisor proposes a policy. Nothing is applied. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service learning_service;

/* For the gate. */
MUST_USE bool learning_authorise(const struct call *call, struct error *err);
