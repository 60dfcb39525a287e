/* dial.h: from a destination to a connected socket. A name is resolved once, each of its addresses
 * is judged, and only those that pass are dialled, in turn. Behind a company proxy, that is asked
 * for a tunnel instead. */
#pragma once
#include "worker/egress/reach.h"

struct dial;

struct dialled {
    int fd;                  /* the owner's from now on; or -1, and `why` */
    const char *address;     /* the one dialled or refused, or "" */
    const struct error *why; /* ERR_PERMISSION_DENIED for a refusal */
    /* If it gave no tunnel to port 80, `fd` leads to this proxy, which may yet forward requests. */
    const struct message_egress_machine *forwarder;
};

/* It runs from the loop, and the dial is then over. */
typedef void dial_done(void *owner, const struct dialled *outcome);

/* `to` is borrowed meanwhile. */
struct dial *dial_start(const struct destination *to, dial_done *done, void *owner);
void dial_abandon(struct dial *dial); /* accepts NULL */
