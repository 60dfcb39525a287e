/* skills.h: MCP's skills extension. Each file of a skill is the resource skill://NAME/PATH. */
#pragma once
#include "worker/front/mcp/request.h"

void mcp_list_skills(struct mcp_request *request);
void mcp_get_skill(struct mcp_request *request);
void mcp_read_directory(struct mcp_request *request);
/* resources/read. What is no file of one of our skills is left to the servers. */
void mcp_read_skill_or_resource(struct mcp_request *request);
