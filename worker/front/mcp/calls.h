/* calls.h: the requests that a tool or a server answers, with what it says and asks on the way. */
#pragma once
#include "worker/front/mcp/request.h"

void mcp_call_tool(struct mcp_request *request);
void mcp_read_resource(struct mcp_request *request);
void mcp_get_prompt(struct mcp_request *request);
void mcp_complete(struct mcp_request *request);
