/* content.h: the text in the `content` of a tool's result. */
#pragma once
#include "common/buffer.h"

/* Its text as one JSON string if it has nothing else, or else the array. May lie in `spare`. */
struct slice content_as_data(struct slice content, struct buffer *spare);
/* Adds `result` with at most `most` bytes of text, and a block that says so. False, adding nothing,
 * if it has no more than that. */
bool content_cut_text(struct slice result, size_t most, struct buffer *out);
