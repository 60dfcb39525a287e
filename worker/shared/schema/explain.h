/* explain.h: problems, in words that a model can act on. Nothing long is echoed. */
#pragma once
#include "worker/shared/schema/check.h"

/* Adds a path such as $.items[0].id. Yields whether the problem is with a name, not a value. */
bool explain_path(struct value root, const struct problem *problem, struct buffer *out);
/* Adds the message for `count` problems: one, and then the alternatives to it. */
void explain_problem(const struct problem *problems, size_t count, struct buffer *out);
/* Adds why the check was given up at `rule`, which may be NULL. */
void explain_giving_up(const struct rule *rule, struct buffer *out);
