/* trace_context.h: W3C Trace Context. Between our processes a traceparent is only numbers, so no
 * worker can put other text in its place. Only a front reads one. */
#pragma once
#include "common/buffer.h"

#define TRACEPARENT "traceparent"
#define TRACESTATE "tracestate"
#define TRACEPARENT_SIZE 56 /* with its NUL, as is the next */
#define TRACE_ID_SIZE 33
#define MAX_TRACESTATE_BYTES 512

enum {
    TRACE_SAMPLED = 1 << 0,
    TRACE_RANDOM = 1 << 1,
    TRACE_FLAGS = (1 << 2) - 1
};

/* Zeroed is no trace. */
struct trace_context {
    uint64_t high, low; /* of the trace's id */
    uint64_t span, flags;
};
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TRACE_FIELDS(F, t)                                                                         \
    F(t.high, ANY_NUMBER), F(t.low, ANY_NUMBER), F(t.span, ANY_NUMBER), F(t.flags, TRACE_FLAGS)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool trace_is_present(const struct trace_context *trace) {
    return trace->span && (trace->high || trace->low);
}

/* Zeroed if it is not valid. */
struct trace_context traceparent_read(struct slice text);
void traceparent_write(const struct trace_context *trace, char text[TRACEPARENT_SIZE]);
void trace_id_write(const struct trace_context *trace, char text[TRACE_ID_SIZE]);
/* And not empty. */
bool tracestate_is_valid(struct slice text);

/* These add nothing without a trace, and no `state` that is not valid. */

/* To lines of "Name: value", unless they have either header already. */
void trace_add_headers(const struct trace_context *trace, const char *state, struct buffer *lines);
/* To the members of MCP's `_meta`. */
void trace_put_members(const struct trace_context *trace, const char *state, struct buffer *json);
