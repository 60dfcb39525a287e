/* network.h: a sandbox's own network, as its init builds it. sandbox/network/door.h says how
 * connections leave it. */
#pragma once
#include "common/error.h"
#include "sandbox/confine/identity.h"
#include "sandbox/network/door.h"

/* What a keeper holds on to for that, beyond CAP_SYS_ADMIN. */
#define NETWORK_CAPABILITIES                                                                       \
    (CAPABILITY(NET_ADMIN) | CAPABILITY(NET_RAW) | CAPABILITY(NET_BIND_SERVICE))

MUST_USE bool network_can_be_built(struct error *err);
/* Moves into a new network. Init keeps `doors[0]`, and hands `doors[1]` on. */
MUST_USE bool network_build(struct network_rules rules, int doors[2], struct error *err);
/* Has the egress worker listen where the tool is about to dial, unless somebody does. */
void network_open_port(int door, const struct endpoint *dialled);
