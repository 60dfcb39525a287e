/* mcp.h: the gateway as an MCP server, for the revisions that open with a handshake. It keeps
 * nothing between messages: a session id only tells apart the clients that share a key. */
#pragma once
#include "worker/front/invocation.h"

/* Takes an invocation whose message has been read. */
void mcp_dispatch(struct invocation *invocation);
