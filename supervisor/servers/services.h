/* services.h: the calls that reach MCP servers, other than those of tools. */
#pragma once
#include "supervisor/calls/call.h"

/* Resources, templates or prompts, of every server that the caller may use. */
extern const struct service server_list_service;
/* A resource, a prompt, a completion or a subscription, of the server with the best claim. */
extern const struct service routed_service;
extern const struct service watch_service;
