/* parley.h: asks a proxy for a way through to the server, by CONNECT or in SOCKS 5. It does no I/O.
 */
#pragma once
#include "common/error.h"
#include "worker/shared/outbound/origin.h"

struct parley {
    const struct origin *origin;
    struct address address; /* the server's, for a SOCKS proxy that is not told its name */
    struct buffer to_say, heard;
    /* Takes the proxy's next byte, once all has been said. NULL when the way is open. */
    bool (*hear)(struct parley *parley, char byte, struct error *err);
};

/* Leaves `hear` NULL if there is nothing to ask. */
void parley_begin(struct parley *parley);
void drop_parley(struct parley *parley);
