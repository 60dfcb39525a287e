/* url.h: the parts of a URL or a connection string that a policy and a secret depend on. */
#pragma once
#include "common/arena.h"

struct url {
    struct slice scheme;
    struct slice credentials; /* user:password, or absent */
    struct slice secret;      /* the password, or a user that has none on the web */
    struct slice hosts;       /* with ports; a database may have several, with commas between */
    const char *rest;
};

/* The first URL in `text`. */
MUST_USE bool url_find(const char *text, struct url *url);
/* "host:port" for each of its hosts, less any that has no known port or could not be one. */
struct strings url_places(const struct url *url, struct arena *arena);
/* "host:port", or NULL likewise. `port` is for a host that has none, and may be NULL. */
const char *place_of(const char *host, const char *port, struct arena *arena);
/* That of a scheme, or of a variable's prefix such as PG; or NULL. */
const char *usual_port(const char *service);
