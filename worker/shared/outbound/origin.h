/* origin.h: one server by one route, and what is kept for the next request to it: idle connections,
 * addresses and a TLS session. For this folder alone. */
#pragma once
#include "worker/shared/net/resolver.h"
#include "worker/shared/net/stream.h"
#include "worker/shared/outbound/outbound.h"
#include "worker/shared/outbound/url.h"

#include <sys/queue.h>

struct line {
    struct stream stream; /* whoever has the line sets its watcher's callback and data */
    bool was_used;
    ev_timer idleness;
    LIST_ENTRY(line) link;
};

struct origin {
    char *text, *proxy_text;
    struct buffer authorities;
    bool shows_certificate;
    struct url server, proxy;         /* no proxy has SCHEME_NONE */
    struct buffer login, proxy_login; /* "user:password", or empty */
    struct buffer host;               /* for the header of that name */
    char *name, *hop_name;            /* for messages: the server, and what is dialled */

    struct resolved addresses; /* of what is dialled */
    ev_tstamp addresses_expire;
    SSL_SESSION *session;
    LIST_HEAD(, line) idle;
    size_t holders;
    LIST_ENTRY(origin) link;
};

/* NULL if the URL or the route's proxy is malformed. */
struct origin *origin_hold(const char *url, const struct outbound_route *route);
void origin_release(struct origin *origin); /* accepts NULL */
/* Whether requests are given to the proxy to pass on, and not sent through a tunnel. */
bool origin_is_forwarded(const struct origin *origin);

/* The line that was used last; or NULL. */
struct line *origin_take_line(struct origin *origin);
void origin_keep_line(struct origin *origin, struct line *line);
/* Once something has been read from the line, since the session follows the handshake. */
void origin_note_session(struct origin *origin, const struct line *line);
void line_close(struct line *line); /* accepts NULL */
