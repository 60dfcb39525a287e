/* listener.h: a front's port. The supervisor binds it, so that it outlives a front, and never
 * accepts from it. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"
#include "sandbox/network/address.h"

struct listener {
    bool is_secure; /* set by its owner */
    int fd;
    char url[128]; /* at which this machine reaches it */
    struct endpoint endpoint;
    bool is_loopback;
};

/* `section` is "" or "admin.", for the names of the settings in an error. */
MUST_USE bool listener_open(const char *host, uint64_t port, const char *section,
                            struct listener *listener, struct error *err);
/* The same, on a socket that listens already. Warns if the settings say otherwise. */
void listener_adopt(int fd, const char *host, uint64_t port, const char *section,
                    struct listener *listener);
/* Adds this machine's own names and addresses, each with a line end. */
void listener_add_own_hosts(const char *host, struct buffer *out);
