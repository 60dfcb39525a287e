/* prose.h: a document's words, made fit for a model to read. */
#pragma once
#include "common/arena.h"
#include "common/buffer.h"

/* Adds `text` on one line, without HTML's tags, in at most `size` bytes. */
void prose_add(struct buffer *out, const char *text, size_t size);
const char *prose_keep(struct arena *arena, const char *text, size_t size);
/* Adds `text`, unless it is empty, after a space and with a full stop where they are needed. */
void prose_add_sentence(struct buffer *out, const char *text);
/* Adds the runs of letters, digits and `kept` in `text`, with one _ between them. */
void prose_add_identifier(struct buffer *out, struct slice text, const char *kept);
