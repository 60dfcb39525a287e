/* welcome.h: how a client of each era learns what we are. */
#pragma once
#include "worker/front/mcp/request.h"

void mcp_initialize(struct mcp_request *request);
void mcp_discover(struct mcp_request *request);
