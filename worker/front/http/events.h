/* events.h: a stream's messages as Server-Sent Events. */
#pragma once
#include "worker/front/http/connection.h"
#include "worker/front/stream.h"

/* Zeroed is ready. */
struct event_source {
    struct stream_reader reader;
    struct exchange *exchange;
    size_t taken; /* of the next message */
};

#define KEEP_ALIVE_COMMENT SLICE(": keep-alive\n\n")

/* Responds with events that the service's `fill` supplies. */
void events_respond(struct exchange *exchange);
/* Responds to the exchange with the stream. */
void events_begin(struct event_source *source, struct exchange *exchange, struct stream *stream);
/* As `fill` in struct http_service. */
bool events_fill(struct event_source *source, struct buffer *out, bool is_quiet);
/* Reads an id that we gave to an event of a stream with a name. */
MUST_USE bool events_read_id(struct slice id, uint64_t *stream_name, uint64_t *number);
void drop_event_source(struct event_source *source);
