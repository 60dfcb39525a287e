/* identity.h: who a process is, and which capabilities it holds. */
#pragma once
#include "common/error.h"

#include <sys/capability.h>
#include <sys/types.h>

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)
#define FOR_MIXED_OWNERS (CAPABILITY(CHOWN) | CAPABILITY(DAC_OVERRIDE) | CAPABILITY(FOWNER))

struct identity {
    uid_t uid;
    gid_t gid;
    const gid_t *groups;
    size_t group_count;
};

/* False if we are root, yet lack a capability that confining others takes. */
MUST_USE bool identity_can_confine(struct error *err);
/* Becomes `identity` for good (rootless, the ids stay), not dumpable, and killed when its parent
 * dies. Only the `kept` capabilities remain, and no program that it runs can have any. */
MUST_USE bool identity_assume(const struct identity *identity, uint64_t kept, struct error *err);
/* The same, but its ids stay, even root's. */
MUST_USE bool identity_restrict(uint64_t kept, struct error *err);
/* After that, as root: moves to a new user namespace with the same ids, so that RLIMIT_NPROC counts
 * our descendants apart from the uid's other processes. The `kept` capabilities then count only in
 * there. `process` is our folder in a writable /proc. Does nothing if the host forbids it. */
MUST_USE bool identity_count_apart(int process, uint64_t kept, struct error *err);
uint64_t identity_capabilities(void); /* those that we hold */
/* Holds exactly these capabilities from now on. */
MUST_USE bool identity_keep(uint64_t kept, struct error *err);
