/* presence.h: learns when a credential stops being good, for connections that outlast a request.
 * All that share a credential share one standing call. */
#pragma once
#include "worker/front/invocation.h"

struct presence {
    /* Its owner's to set. Called once: the credential was revoked or has expired, the gateway is
     * stopping, or it has no room (Overloaded). It must not drop any presence. */
    void (*on_end)(struct presence *presence, const struct outcome *why);

    struct vigil *vigil;
    LIST_ENTRY(presence) among_sharers;
};

/* The gate has just accepted the sender's credential. */
void presence_begin(struct presence *presence, const struct sender *sender);
void drop_presence(struct presence *presence);
