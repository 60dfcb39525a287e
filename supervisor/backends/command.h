/* command.h: a tool call that nothing guards: a run, with its frames passed straight through. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service command_service;
