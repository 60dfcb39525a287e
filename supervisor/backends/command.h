/* command.h: a call of a local command. Exec checks the arguments and shapes the result; this
 * gives it a turn, a sandbox and a deadline, and believes only the sandbox about how it ended. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service command_service;

/* False says why the gate must refuse the call. */
MUST_USE bool command_can_start(const struct tool *tool, struct error *err);

/* For exec_link.c. */
MUST_USE bool command_on_exec_message(const struct message *message, struct error *err);
void command_on_exec_lost(void);
