/* listener.h: the agents' port. The supervisor binds it, so that it outlives a front, and never
 * accepts from it. */
#pragma once
#include "common/settings/config.h"

struct listener {
    int fd;
    char url[128]; /* at which this machine reaches it */
    bool is_loopback;
};

MUST_USE bool listener_open(const struct config *config, struct listener *listener,
                            struct error *err);
/* Adds this machine's own names and addresses, each with a line end. */
void listener_add_own_hosts(const struct config *config, struct buffer *out);
