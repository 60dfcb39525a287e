/* opening.h: finds out how the server wants to be spoken to, and opens a session so. The way that
 * last worked is tried first, and the others when it fails. */
#pragma once
#include "worker/mcp/session/exchange.h"

enum way {
    WAY_STATELESS,
    WAY_HANDSHAKE,
    WAY_SSE, /* a handshake, on HTTP+SSE */
    WAY_COUNT
};

struct opening {
    enum way way;   /* the latest to be tried */
    unsigned tried; /* a bit for each */
    uint64_t sponsor;
    bool is_probed_on_wire, is_probe_repeated;
    bool is_probe_answered; /* but only after `initialize` had been sent too */
    struct exchange probe, handshake;
    ev_timer patience, deadline;
    char *trouble; /* the most telling failure so far */
};

/* Ends in upstream_on_opened or upstream_on_failed_to_open, from the loop. */
void opening_start(struct upstream *upstream, double delay_seconds);
void opening_on_lost(struct upstream *upstream, const struct wire_failure *failure);
void opening_stop(struct upstream *upstream); /* may be repeated */
