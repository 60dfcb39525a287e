/* tools.h: MCP's tools/list and tools/call. */
#pragma once
#include "worker/front/invocation.h"

void mcp_list_tools(struct invocation *invocation);
void mcp_call_tool(struct invocation *invocation);
