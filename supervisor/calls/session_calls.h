/* session_calls.h: `create_session` and `end_session`. Each answers once the store has it. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service create_session_service, end_session_service;
