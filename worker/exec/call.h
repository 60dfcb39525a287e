/* call.h: the calls that the supervisor has handed to exec. Time-outs, concurrency and killing are
 * the supervisor's: it sends MSG_CANCEL, and kills the sandbox of a call that we end early. */
#pragma once
#include "common/ipc/message.h"

/* For MSG_START and every later message of a call. False if the supervisor broke the protocol. */
MUST_USE bool exec_call_on_message(struct message *message, struct error *err);
