/* tracing.h: a call's place in a distributed trace. With no collector set, a caller's context is
 * only handed on, unchanged. With one, each sampled call is a span, and the parent of what it
 * causes. */
#pragma once
#include "common/ipc/message.h"

struct call;

struct tracing {
    struct trace_context onward; /* for backends, and for calls made under this one */
    const char *state;           /* or NULL */
    uint64_t parent;
    bool is_exported;
};

void tracing_begin(struct call *call, const struct message_open *open);
/* In place of that, for a call that is made under `outer`. */
void tracing_follow(struct call *call, const struct call *outer);
/* Puts `trace_id`, if the call has one. */
void tracing_describe(const struct tracing *tracing, struct buffer *json);
/* Hands its span to the tracer, or counts it as dropped. Never waits. */
void tracing_export(const struct call *call, enum error_code error);
