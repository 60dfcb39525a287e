/* yaml.h: lines of a declaration. Values are always quoted, and comments stay on their line. */
#pragma once
#include "cli/import/entry.h"

const char *yaml_quoted(struct arena *arena, const char *text);
/* The same, so that the gateway expands nothing in it. */
const char *yaml_literal(struct arena *arena, const char *text);
/* Ends the line, with a comment. */
void yaml_comment(struct buffer *out, const char *comment);
/* One of a policy's lists, if it has any item: each with its reason. */
void yaml_add_reasoned(struct buffer *out, struct arena *arena, const char *key,
                       struct pairs items);
