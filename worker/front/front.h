/* front.h: speaks HTTP, JSON-RPC and MCP to clients, and takes each request to the gate. One front
 * serves agents, and a second the admin port. Each holds its listener, and has no files and no
 * outbound network. */
#pragma once
#include "worker/front/http/transport.h"

/* `tls` is NULL for plain HTTP. */
int front_run(const struct tls_layer *tls, int argc, char **argv);
