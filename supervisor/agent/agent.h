/* agent.h: runs of the agent loop, as the gate sees them. A run is a call, CALL_AGENT or that of a
 * skill, and what the worker then opens are its children. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service agent_service;

/* Whether that service carries out this call of a tool. */
bool agent_drives(const struct call *call);
/* Makes `call` a child of the run `parent`, and gives the caller in whose name it is made. NULL if
 * that run has ended, or its caller's credential has. */
struct caller *agent_adopt(struct call *call, uint64_t parent, struct error *err);
