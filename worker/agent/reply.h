/* reply.h: a model's message, as Chat Completions has it and as compatible servers bend that. Each
 * function takes a scanned value, or an absent one. A result lies in `arena`, and a NUL follows it.
 */
#pragma once
#include "common/arena.h"
#include "common/buffer.h"

/* The characters of a string; of anything else, none. */
struct slice reply_string(struct slice value, struct arena *arena);
/* Its `content`, which may be in parts. */
struct slice reply_text(struct slice message, struct arena *arena);
/* The text of a call's `arguments`, which some servers do not put in a string. */
struct slice reply_arguments(struct slice value, struct arena *arena);
/* Adds a comma and the message: byte for byte, but for a name or arguments for which a provider
 * would then refuse the whole conversation. */
void reply_append(struct buffer *out, struct slice message);
