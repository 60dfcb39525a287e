/* tracer.h: what the worker that exports spans is told, and says. Part of message.h. */
#pragma once
#include "common/trace_context.h"

struct message_collector {
    const char *endpoint;
    const char *headers; /* "Name: value", each followed by a line end */
    struct slice authorities;
    const char *proxy, *service_name;
};

/* A call that has ended. It has no room for arguments, results or an error's message. Any text may
 * be "". */
struct message_span {
    struct trace_context own;
    uint64_t parent; /* 0 at the root */
    const char *state;
    uint64_t start_ns, end_ns;
    const char *method, *req_id, *caller, *entry, *status;
    uint64_t error;
    const char *target; /* the tool or the model's alias, as it is declared */
    const char *source, *backend, *approval_id;
    uint64_t attempts;
    uint64_t is_model, input_tokens, output_tokens;
};

/* What has become of spans since the last such report. */
struct message_exported {
    uint64_t sent, dropped;
    const char *trouble; /* with the last request; or "" */
};
