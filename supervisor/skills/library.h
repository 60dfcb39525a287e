/* library.h: skills as MCP's extension serves them: their lists of files, and those files. A skill
 * whose calls are approved, put to a hook, processed or masked is only a tool, since reading its
 * files here would pass that by. */
#pragma once
#include "supervisor/calls/call.h"
#include "supervisor/registry/registry.h"

extern const struct service skill_list_service, skill_file_service;

/* The snapshot of `tool`, if it is a skill whose files the caller of `call` may read; or NULL. */
const struct snapshot *library_snapshot(const struct call *call, const struct registry *registry,
                                        const struct tool *tool);
/* Adds a struct server_share with the SKILL.md of each of those, if there is any. */
void library_add_share(const struct call *call, struct buffer *out);
