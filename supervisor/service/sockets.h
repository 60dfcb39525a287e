/* sockets.h: listening sockets from the service manager, in the protocol of sd_listen_fds(3).
 *
 * A *given* one comes from a socket unit, and is used whatever gateway.yaml says. The first is the
 * agents'; the second, or the one named "admin", is the people's. A *kept* one was bound by an
 * earlier gateway, so that connections wait through a restart. It is used only if gateway.yaml
 * still names its address. */
#pragma once
#include "supervisor/entries/certificates.h"

#include <netdb.h>

/* Call it before any descriptor is opened that could pass for one of these. */
MUST_USE bool sockets_inherit(struct error *err);

/* -1 if there is none. */
int sockets_given(enum front_audience audience);
/* The kept socket at `address`, which the caller then owns, or -1. */
int sockets_take_kept(const struct addrinfo *address);
/* Closes the kept sockets at that port, or with 0 at any, in the manager too. */
void sockets_release_kept(uint64_t port);
void sockets_keep(int fd);

/* For a gateway that starts itself again. The first keeps a copy of a listener, so that connections
 * wait at it. The second, just before execve, passes those copies on as a manager would. */
void sockets_hold(enum front_audience audience, int fd);
void sockets_pass_on(void);
