/* diff.h: what changed between two texts, as a unified diff that patch(1) accepts. */
#pragma once
#include "common/buffer.h"

/* Adds the two header lines, with these labels, and the hunks, with three lines of context. Time is
 * bounded: where the shortest diff would cost too much, it is a longer one that is just as right.
 */
void diff_add_unified(struct slice old_text, struct slice new_text, const char *old_label,
                      const char *new_label, struct buffer *out);
