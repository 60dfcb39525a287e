/* search.h: what /mcp?tools=search offers in place of the caller's tools: search_tools, call_tool
 * and context_loader. It is a view, and neither grants nor withholds anything. */
#pragma once
#include "worker/front/mcp/request.h"

#define SEARCH_VIEW_QUERY "tools=search"

/* Puts search_tools and call_tool, as the next items of an array. */
void mcp_put_search_tools(struct buffer *out, enum revision revision);
/* Serves tools/call. */
void mcp_call_in_search_view(struct mcp_request *request);
