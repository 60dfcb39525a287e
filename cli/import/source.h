/* source.h: the servers in a file of Claude Desktop, Claude Code, Cursor or VS Code. */
#pragma once
#include "cli/import/entry.h"
#include "common/error.h"

#define MAX_ENTRIES 1000
#define MAX_ENTRY_BYTES KiB(256)

/* Finds them all. `path` is absolute. A file without any is a failure. */
MUST_USE bool source_list(const char *path, struct arena *arena, struct entries *entries,
                          struct error *err);
/* Reads one entry's fields, with their variables expanded. */
MUST_USE bool source_read(struct entry *entry);
