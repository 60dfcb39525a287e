/* dispatch.h: where the supervisor's messages enter a server's worker.
 *
 *     calls/    one call each, from its arguments to its outcome
 *     lists/    what the server offers, and whether a name is among it
 *     session/  JSON-RPC with the server in its own revision, for each caller apart
 *     wire/     pipes and HTTP
 */
#pragma once
#include "common/ipc/message.h"

bool served_dispatch(struct message *message, struct error *err);
