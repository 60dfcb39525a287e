/* names.h: how tools are named, for us and for MCP clients. Each result lives in `arena`. */
#pragma once
#include "common/arena.h"

/* Each dot as __, within 64 characters. */
const char *names_alias(const char *name, struct arena *arena);
/* What the aliases within a namespace start with: "notes__", or "". */
const char *names_prefix(const char *namespace, struct arena *arena);
/* A valid name for whatever a server calls a tool. One that had to be altered ends in a digest of
 * the original, as does any under `is_marked`. */
const char *names_within(const char *namespace, const char *upstream_name, bool is_marked,
                         struct arena *arena);
