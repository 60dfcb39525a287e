/* gate.h: the one way in, for every request from every entry. */
#pragma once
#include "supervisor/calls/call.h"

/* Authenticates, authorises, limits and routes; or refuses. The call may be gone on return. */
void gate_admit(struct call *call, const struct message_open *open);
