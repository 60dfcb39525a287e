/* otlp.h: spans in OTLP's protobuf encoding. No I/O. */
#pragma once
#include "common/ipc/message.h"

/* Adds one member of `ScopeSpans.spans`, so that several can simply follow each other. */
void otlp_add_span(const struct message_span *span, struct buffer *spans);
/* Adds an ExportTraceServiceRequest that holds them. */
void otlp_add_request(const char *service_name, const char *host, struct slice spans,
                      struct buffer *out);
/* The `rejected_spans` of an ExportTraceServiceResponse; 0 if it has none, or is malformed. */
uint64_t otlp_rejected_spans(struct slice response);
