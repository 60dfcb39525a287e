/* input.h: from a caller's arguments to the bytes that a sandbox is given. */
#pragma once
#include "common/trace_context.h"
#include "worker/exec/tool.h"

/* Checks `request`, fills in defaults, and adds the preamble, the placeholders' values and standard
 * input to the empty `input`. With ERR_INVALID_ARGUMENTS, `errors` has a JSON array as from
 * schema_check. */
MUST_USE bool exec_input_build(const struct exec_tool *tool, struct slice request,
                               struct buffer *input, struct buffer *errors, struct error *err);
void exec_input_set_trace(struct buffer *input, const struct trace_context *trace); /* after that */
/* Checks and fails alike, but adds a struct prepared_call to `record`. */
MUST_USE bool exec_input_prepare(const struct exec_tool *tool, bool matches_rules,
                                 struct slice request, const char *masked_fields,
                                 struct buffer *record, struct buffer *errors, struct error *err);
