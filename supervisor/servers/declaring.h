/* declaring.h: tells a server's worker of a tool, and hears what it finds wrong with its rules. */
#pragma once
#include "supervisor/servers/process.h"

void declare_once(struct tool *tool, const struct server *server);
/* The worker itself refuses that tool's calls. This reports why. */
void declaring_on_reject(const struct server *server, const struct message *message);
