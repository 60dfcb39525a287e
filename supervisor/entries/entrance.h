/* entrance.h: a peer that opens calls: a front, or one client of the admin socket. */
#pragma once
#include "common/ipc/channel.h"
#include "common/map.h"

struct entrance {
    enum role role;
    struct channel *channel;
    struct map calls; /* by its own ids */
    /* Of the admin socket alone, as the kernel named it. */
    struct caller *administrator;
    const char *login;
    bool is_owner; /* root or our own user, and not just a member of admin.group */
};

MUST_USE bool entrance_on_message(struct entrance *entrance, const struct message *message,
                                  struct error *err);
/* Its peer has gone, so its calls are cancelled, unless committed. They are still recorded. */
void entrance_close(struct entrance *entrance);
