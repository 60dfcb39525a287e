/* trace.h: what a record keeps of a call's arguments and result. Sizes and digests are ours, of the
 * bytes that passed. Copies are a worker's, and go into a record only as strings. */
#pragma once
#include "common/arena.h"
#include "common/settings/config.h"
#include "supervisor/crypto.h"

#define TRACE_DIGEST_SIZE 33

struct traced {
    uint64_t size;
    struct hasher hasher;
    struct slice copy;
};

/* Zeroed, it keeps nothing. */
struct trace {
    struct arena *arena; /* for the copies */
    struct traced arguments, result;
};

void trace_add(const struct trace *trace, struct traced *part, struct slice bytes);
/* The first copy of each part stands. */
void trace_keep_copy(const struct trace *trace, struct traced *part, struct slice copy);
/* How much a worker is to copy, for the trail or for the log. */
size_t trace_copy_bytes(const struct config *config);

/* Put NAME_bytes, NAME_digest and NAME, with at most `most` bytes of its copy. The arguments have
 * no digest unless all that were `announced` came. */
void trace_put_arguments(struct buffer *out, const struct trace *trace, uint64_t announced,
                         const char *req_id, size_t most);
void trace_put_result(struct buffer *out, const struct trace *trace, const char *req_id,
                      size_t most);
void trace_put_copy(struct buffer *out, const char *key, struct slice copy, size_t most);

/* Keyed, so that a short secret cannot be found by guessing; and bound to its call, so that nobody
 * can try guesses through calls of their own either. */
void trace_digest(const char *req_id, const struct digest *sha256, char hex[TRACE_DIGEST_SIZE]);
