/* servers.h: MCP servers as their operator sees them. */
#pragma once
#include "supervisor/registry/registry.h"

/* Adds the members of one to an open JSON object, as common/ipc/admin.h lists them. */
void admin_put_server(struct buffer *out, const struct registry *registry,
                      const struct offered_server *server);
/* Adds the member `servers`. Of a disabled one there is only what is declared, and its state. */
void admin_put_servers(struct buffer *out, const struct registry *registry);
