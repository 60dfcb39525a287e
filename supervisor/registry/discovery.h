/* discovery.h: what servers' workers announce, on its way to being pinned and offered. */
#pragma once
#include "supervisor/servers/server.h"

/* Takes MSG_ANNOUNCE and MSG_DISCOVERED from the worker of the server that now serves as `name`.
 * False if the worker broke the protocol. */
MUST_USE bool discovery_on_message(const char *name, const struct message *message,
                                   struct error *err);
/* That worker is gone or replaced, and a listing that it had begun is void. */
void discovery_abandon(const char *name);
