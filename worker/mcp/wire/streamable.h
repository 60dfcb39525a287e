/* streamable.h: the inside of Streamable HTTP, where each request is answered on its own POST, in
 * JSON or as a stream of events. */
#pragma once
#include "worker/mcp/wire/remote.h"

struct streamable {
    struct remote remote;
    struct buffer session_id;
    char revision[REVISION_BYTES]; /* of that session */
    struct buffer headers;         /* of the request being made */

    /* The stream for what the server says outside any request. */
    struct sending *listening;
    struct bookmark bookmark;
    bool is_listening;
    ev_tstamp opened_at; /* 0 until it first has been */
};

/* Opens a stream of the session, after the bookmark's event if it has one. */
struct sending *streamable_get(struct streamable *self, uint64_t id,
                               const struct bookmark *bookmark,
                               const struct outbound_handlers *handlers, void *owner);
/* Tells the owner that the server has forgotten it. False, with nothing done, while a request is
 * open: that may have been acted on, and will find out for itself. */
bool streamable_lose_session(struct streamable *self);

/* listening.c */
void streamable_begin_listening(struct streamable *self);
