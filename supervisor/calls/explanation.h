/* explanation.h: what the gate, and the steps after it, would make of a call. The checks are the
 * gate's own. Only the arguments' check is carried out: no hook or tool runs, and nothing is spent
 * or stored. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service explanation_service;
