/* remote.h: what the two wires over HTTP share: every message is a POST, and leaves in its turn. */
#pragma once
#include "common/map.h"
#include "worker/mcp/wire/wire.h"
#include "worker/shared/credentials/credentials.h"

#include <ev.h>
#include <sys/queue.h>

#define REVISION_BYTES 32
#define NOTICE_TIMEOUT_MS 30000 /* for the POST of what is no request */

/* Where a stream of events can be taken up again, and when. */
struct bookmark {
    struct buffer last_id;
    uint64_t retry_ms;
    bool has_retry, was_open;
    unsigned fruitless; /* streams in a row that brought nothing new */
    ev_timer timer;
};

struct post {
    struct remote *remote;
    uint64_t request;
    bool is_stateless, has_session;
    char revision[REVISION_BYTES];
    struct buffer headers, body; /* while it waits its turn */
    size_t size;
    bool is_waiting;
    struct sending *sending; /* or NULL */
    struct bookmark bookmark;
    TAILQ_ENTRY(post) link;
};
TAILQ_HEAD(posts, post);

struct remote {
    struct wire wire;
    const struct message_serve *serve;
    size_t max_message_bytes;
    /* Sends a post whose turn has come, by way of remote_exchange. */
    void (*dispatch)(struct post *post, const struct outgoing *message);

    struct buffer configured_headers;
    struct posts waiting, sent;
    struct map by_request;
    size_t notice_count, notice_bytes; /* of the posts that are no requests */
    const void *holder;                /* what the next message waits for, or NULL */
    ev_timer hold, overflow;
};

void remote_init(struct remote *remote, const struct wire_kind *kind,
                 const struct message_serve *serve, const struct wire_handlers *handlers,
                 void *owner);
void drop_remote(struct remote *remote);
/* These two suit a wire_kind. */
void remote_send(struct wire *wire, const struct outgoing *message);
void remote_forget(struct wire *wire, uint64_t request, bool was_answered);

/* Later messages wait until remote_release, but no longer than `seconds` unless that is 0. */
void remote_hold(struct remote *remote, const void *holder, double seconds);
void remote_release(struct remote *remote, const void *holder);
/* A server that keeps a POST open while it works must still hear the next one. */
#define HOLD_SECONDS 1.

/* Adds the configured headers, the credentials, the route and the bound to a request, and sends it.
 * `id` is that of the JSON-RPC request which it serves, or 0. */
struct sending *remote_exchange(struct remote *remote, uint64_t id, struct outbound_request request,
                                const struct outbound_handlers *handlers, void *owner);
/* Ends a post and its exchange, and lets the next one go. */
void post_free(struct post *post);
/* The same, and then the wire's owner hears of it if it was a request. The wire may be gone. */
void post_fail(struct post *post, const struct wire_failure *failure);

/* Why an exchange that has ended did not do what was wanted. It borrows from `text`. */
struct wire_failure remote_failure(const struct exchange *exchange,
                                   const struct outbound_fault *fault, struct buffer *text);
extern const struct wire_failure remote_forgotten, remote_too_large;
struct slice remote_shown_body(const struct exchange *exchange);
/* Other events, and empty ones, only keep a stream alive or give it an id. */
bool remote_is_message(const struct sse_event *event);
/* Whether this answer to a request within a session says that the server does not know it. */
bool remote_is_forgotten(const struct exchange *exchange);

/* bookmark.c */
/* Takes over what a stream that has ended said of coming back. */
void bookmark_update(struct bookmark *bookmark, const struct exchange *exchange);
/* Starts its timer, after the pause that the server asked for or else a growing one. */
void bookmark_wait(struct bookmark *bookmark, void (*on_time)(struct ev_loop *, ev_timer *, int));
void drop_bookmark(struct bookmark *bookmark);

/* sse.c: as wire_open_sse, for a peer whose messages may be larger than a server's. */
struct wire *remote_open_sse(const struct message_serve *serve, size_t max_message_bytes,
                             const struct wire_handlers *handlers, void *owner);
