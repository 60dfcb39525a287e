/* dialling.h: what WORKER_CONNECTS adds to a worker's confinement. Names are looked up in the
 * host's hosts file and then by DNS, whatever other sources the host has: those are plug-ins, which
 * would need its libraries and its Unix sockets. */
#pragma once
#include "sandbox/confine/filter.h"

/* TCP, UDP for the resolver, threads, and reading files. */
void dialling_allow_calls(struct filter *allowlist);
/* Shows the resolver's files and the system's certificates in a new root. A file that is edited in
 * place is followed; one that is replaced is seen by the next worker. */
MUST_USE bool dialling_furnish(int root, struct error *err);
/* As landlock_begin, once that is the root. */
MUST_USE int dialling_begin_landlock(struct error *err);
