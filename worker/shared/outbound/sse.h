/* sse.h: reads a stream of server-sent events, however it is cut into pieces, in time linear in its
 * size. A reader that is zeroed but for `max_data_bytes` is ready. */
#pragma once
#include "common/buffer.h"

#define MAX_SSE_FIELD_BYTES KiB(1) /* a type or an id; a longer one is ignored */
#define SSE_EXCERPT_BYTES ((size_t)256)

struct sse_event {
    struct slice type; /* "message" unless the stream names one */
    struct slice data; /* may be empty */
    /* If so, `data` is only its first SSE_EXCERPT_BYTES, and `ending` its last. */
    bool is_too_large;
    struct slice ending;
};

enum sse_field {
    SSE_NAME, /* not known until the colon */
    SSE_DATA,
    SSE_TYPE,
    SSE_ID,
    SSE_RETRY,
    SSE_IGNORED,
};

struct sse_reader {
    size_t max_data_bytes; /* of one event; at least two excerpts */

    /* What a client needs to come back with. An id counts once its event is whole. */
    struct buffer last_id;
    uint64_t retry_ms;
    bool has_id, has_retry;

    enum sse_field field;
    struct buffer line; /* the field's name, and then its value unless that is data */
    struct buffer data, type, id;
    bool is_past_first_line, is_after_cr, is_after_colon, was_dispatched;
    bool event_has_data, event_has_id, event_is_too_large;
};

/* Takes bytes off `input` until an event is whole; false once there are none left. The event is
 * borrowed until the next call. */
bool sse_read(struct sse_reader *reader, struct slice *input, struct sse_event *event);
void drop_sse_reader(struct sse_reader *reader);
