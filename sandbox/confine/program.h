/* program.h: compiled seccomp filters, turned so that a listener hears what they refuse.
 *
 * Of several filters, one that refuses outranks one that refers, which outranks one that asks for a
 * tracer. So the first is loaded to ask for a tracer, which refuses too since there never is one,
 * and a copy that refers is stacked on it. The listener answers as the original would have. */
#pragma once
#include "common/buffer.h"

#include <linux/seccomp.h>

/* Adds a filter that refuses the same calls, all with ENOSYS, unless a later one refers them. */
void program_add_as_yielding(struct buffer *out, struct slice program);
/* Adds one that refers those calls, and leaves the rest to whatever is added next. */
void program_add_as_referrals(struct buffer *out, struct slice program);
/* The errno with which `program` answers `call`, or 0 if it allows it. */
int program_refusal(struct slice program, const struct seccomp_data *call);
