/* salvage.h: what can still be had from a server's text that does not scan. */
#pragma once
#include "common/buffer.h"

/* Adds `text` with U+FFFD for each half of a surrogate pair that stands alone, which is what is
 * left when a JavaScript server cuts a string within an emoji. False, adding nothing, if none does.
 */
bool salvage_characters(struct slice text, struct buffer *out);
/* The end of `line`, from where an answer seems to start behind output that had no line end; or
 * absent. Only answers are looked for: a server that prints the requests it gets is not asking. */
struct slice salvage_answer(struct slice line);
