/* tracing.h: the trace context that a client sent. What is not valid is ignored, as the standard
 * asks, and never refuses a call. */
#pragma once
#include "common/trace_context.h"
#include "worker/front/http/request.h"

/* Zeroed is none. */
struct client_trace {
    struct trace_context context;
    char *state; /* or NULL */
};

struct client_trace client_trace_of_headers(const struct http_request *request);
/* From the members of MCP's `_meta`. Either span may be absent. */
struct client_trace client_trace_of_meta(struct slice parent, struct slice state);
void drop_client_trace(struct client_trace *trace);
