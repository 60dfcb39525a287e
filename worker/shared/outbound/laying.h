/* laying.h: makes a new line to an origin: finds its address, connects, passes the proxy and
 * begins TLS. */
#pragma once
#include "common/error.h"
#include "worker/shared/outbound/origin.h"

struct laying;

/* It gets the line; or NULL, and `why`. It runs from the loop, and the laying is then over. */
typedef void laying_done(void *owner, struct line *line, const struct error *why);

/* `origin` is held meanwhile. */
struct laying *laying_start(struct origin *origin, laying_done *done, void *owner);
void laying_abandon(struct laying *laying); /* accepts NULL */
void laying_blame_delay(const struct origin *origin, struct error *why);
