/* server.h: MCP servers in what `status`, `tool list` and `tool show` print. */
#pragma once
#include "common/slice.h"

/* A table of `servers`, if there are any. */
void server_print_table(struct slice servers);
void server_print_fields(struct slice server);
/* What is wrong with it, if anything: its trouble, its last words, and what is withheld. */
void server_print_concerns(FILE *out, struct slice server);
