/* lists.h: the four lists, each in one page, and the same bytes for as long as nothing changes. */
#pragma once
#include "worker/front/mcp/request.h"

void mcp_list_tools(struct mcp_request *request);
void mcp_list_resources(struct mcp_request *request);
void mcp_list_templates(struct mcp_request *request);
void mcp_list_prompts(struct mcp_request *request);
