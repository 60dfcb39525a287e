/* content.h: the text in the `content` of a tool's result. */
#pragma once
#include "common/buffer.h"

/* Its text as one JSON string if it has nothing else, or else the array. May lie in `spare`. */
struct slice content_as_data(struct slice content, struct buffer *spare);
/* The text of all its blocks that have one, a line end between them, as one JSON string. */
void content_add_all_text(struct slice content, struct buffer *out);
/* "3 blocks: 1 text, 2 image" */
void content_summarise(struct slice content, char *summary, size_t size);
/* Adds `result` with at most `most` bytes of text. False, adding nothing, if it has no more than
 * that. */
bool content_cut_text(struct slice result, size_t most, struct buffer *out);
