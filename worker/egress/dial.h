/* dial.h: from a destination to a connected socket. A name is resolved once, each of its addresses
 * is judged, and only those that pass are dialled, in turn. Behind a company proxy, that is asked
 * for a tunnel instead. */
#pragma once
#include "worker/egress/reach.h"

struct dial;

/* `fd` is the owner's from now on. If it is -1, `why` has ERR_PERMISSION_DENIED for a refusal.
 * `address` is the one dialled or refused, or "". It runs from the loop, and the dial is then over.
 */
typedef void dial_done(void *owner, int fd, const char *address, const struct error *why);

/* `to` is borrowed meanwhile. */
struct dial *dial_start(const struct destination *to, dial_done *done, void *owner);
void dial_abandon(struct dial *dial); /* accepts NULL */
