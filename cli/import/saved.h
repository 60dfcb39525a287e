/* saved.h: files as people and their editors save them. */
#pragma once
#include "cli/import/entry.h"
#include "common/error.h"

#define MAX_SAVED_BYTES MiB(64)

/* The file as UTF-8 without a byte order mark. */
MUST_USE bool saved_read(const char *path, struct arena *arena, struct slice *text,
                         struct error *err);
/* Strict JSON of the same length, so that a fault keeps its place: comments and trailing commas
 * become spaces, and half a surrogate pair becomes U+FFFD. */
struct slice saved_as_json(struct slice text, struct arena *arena);
/* The NAME=value lines of a .env, .npmrc, .ini or .toml file, whatever their sections. */
struct pairs saved_as_pairs(struct slice text, struct arena *arena);
