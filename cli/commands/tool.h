/* tool.h: what `tool show`, `tool test`, `hook test` and `explain` share. */
#pragma once
#include "cli/client.h"
#include "common/buffer.h"

/* Reads --params into `params`, of which `arguments` is then the scanned object. */
enum exit_status tool_load_arguments(const struct invocation *invocation, struct buffer *params,
                                     struct slice *arguments);
/* Makes `call` with --params as its request. Under STATUS_DONE it has succeeded, and its result is
 * scanned. The caller drops `*answer` either way. */
enum exit_status tool_examine(const struct invocation *invocation, struct client_call call,
                              struct client_answer **answer);
/* `sandbox` is as tool.show gives it. Null prints nothing. */
void tool_print_sandbox(FILE *out, const char *heading, struct slice sandbox);
/* For a column of names: adds @BACKEND where a tool has one. */
void tool_add_backend(struct buffer *name, struct slice tool);
