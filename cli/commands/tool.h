/* tool.h: what `tool show` and `tool test` share. */
#pragma once
#include "common/slice.h"

/* `sandbox` is as tool.show gives it. Null prints nothing. */
void tool_print_sandbox(FILE *out, const char *heading, struct slice sandbox);
