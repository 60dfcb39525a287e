/* discretion.h: what an agent is told of a failure. The log and the record have all of it. */
#pragma once
#include "supervisor/calls/call.h"

/* The call's message, without the gateway's own faults, whatever follows FOR_THE_OPERATOR, or the
 * place of the state folder. It may lie in the call's arena. */
const char *discretion_message(struct call *call);
