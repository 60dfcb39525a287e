/* wire.h: what carries the messages of one session with a server. It knows how messages are framed
 * and addressed, and nothing of what they mean. Handlers run from the loop, never from inside these
 * functions, and may close the wire. */
#pragma once
#include "worker/shared/credentials/behalf.h"

/* Nothing in it is borrowed beyond the call that sends it. */
struct outgoing {
    const struct slice *parts; /* together one JSON-RPC message, which may have line ends in it */
    size_t part_count;
    uint64_t request;     /* its id, if it is a request; else 0 */
    const char *revision; /* for MCP-Protocol-Version, or NULL */
    const char *headers;  /* more of them, "Name: value" with a line end each; or NULL */
    bool is_stateless;    /* so a broken stream is not resumed */
};

enum wire_fault {
    WIRE_UNREACHABLE, /* the request provably never left */
    WIRE_FORGOTTEN,   /* the server no longer knows the session, and so did not act on it */
    WIRE_REFUSED,     /* an HTTP status, without a JSON-RPC answer to this request */
    WIRE_BROKEN,      /* it may have been acted on */
    WIRE_TOO_LARGE,
    WIRE_GARBLED, /* it answered, but not in JSON-RPC */
};

struct wire_failure {
    enum wire_fault fault;
    unsigned status;         /* under WIRE_REFUSED */
    struct slice body;       /* likewise, its beginning */
    const char *message;     /* for a person, without the URL's credentials or query */
    enum error_code refusal; /* under WIRE_UNREACHABLE, if it was for want of a credential */
};

struct wire_handlers {
    /* Not yet scanned. `during` is the request on whose own stream it came, or 0. */
    void (*on_message)(void *owner, struct slice text, uint64_t during);
    /* Nothing more will come on that request's own stream. Never follows wire_forget. */
    void (*on_failure)(void *owner, uint64_t request, const struct wire_failure *failure);
    /* Every request that is open has failed, and so will any other. Close it. */
    void (*on_lost)(void *owner, const struct wire_failure *failure);
    /* For whom that request, or with 0 anything else, is about to be sent. Unlike the others it is
     * called at any time, and changes nothing. May be NULL. */
    struct behalf (*on_whose_behalf)(void *owner, uint64_t request);
};

struct wire {
    const struct wire_kind *kind;
    const struct wire_handlers *handlers;
    void *owner;
};

struct wire_kind {
    /* Messages arrive in order, except that requests on streams of their own run side by side. */
    void (*send)(struct wire *wire, const struct outgoing *message);
    /* The request was answered, or else is no longer wanted and its own stream is closed. */
    void (*forget)(struct wire *wire, uint64_t request, bool was_answered);
    /* After a handshake: keeps a stream open for what the server says outside any request. */
    void (*listen)(struct wire *wire, const char *revision);
    /* Takes leave of the server in the background. No handler follows. */
    void (*close)(struct wire *wire);
    /* The end of the server's standard error, masked, until the next call. May be NULL. */
    const char *(*last_errors)(struct wire *wire);
    bool has_own_streams; /* for requests; closing one cancels a stateless request */
};

/* `serve` is borrowed. Each may be sent to at once. */
struct wire *wire_open_streamable(const struct message_serve *serve,
                                  const struct wire_handlers *handlers, void *owner);
struct wire *wire_open_sse(const struct message_serve *serve, const struct wire_handlers *handlers,
                           void *owner);
/* Before confinement, in a worker that will open either. */
void wire_prepare_http(void);
