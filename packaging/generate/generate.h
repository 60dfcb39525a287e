/* generate.h: what is installed beside the programs, written from the tables that they read. */
#pragma once
#include "common/buffer.h"

/* Adds the commands and options of toolgate(1), in scdoc's syntax. */
void manual_add_commands(struct buffer *page);

/* Adds the JSON Schema of a "gateway", "declaration" or "policy" file. False for any other. */
MUST_USE bool editor_schema_add(const char *kind, struct buffer *out);
