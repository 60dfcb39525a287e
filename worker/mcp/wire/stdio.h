/* stdio.h: the wire to a server that runs in a sandbox: a message on each line of its pipes. */
#pragma once
#include "worker/mcp/wire/wire.h"

/* Asks the supervisor for a child, for the caller of the call `sponsor`, or with 0 for itself. */
struct wire *wire_open_stdio(uint64_t sponsor, const struct wire_handlers *handlers, void *owner);
/* Takes MSG_SANDBOX, MSG_SANDBOX_ENDED and MSG_CHILD_REFUSED. */
void wire_stdio_on_message(struct message *message);
