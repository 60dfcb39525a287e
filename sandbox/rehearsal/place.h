/* place.h: what the `ground` file holds, for those who write it and stand on it. */
#pragma once
#include "sandbox/plan/plan.h"

/* A mount of the rehearsal that is a root, or lies in one. */
struct ground_place {
    uint64_t kind; /* PLACE_ */
    const char *path;
    /* Of a root. Device numbers are left out, since a reboot may change them. */
    uint64_t inode, born_ns, uid, gid;
    uint64_t as_owner;
};

/* Stored: never renumber these. */
enum {
    PLACE_ROOT,
    PLACE_READ_ONLY,
    PLACE_HIDDEN,
};

/* Sets what says which folder a root is. False with errno set. */
MUST_USE bool place_identify(int folder, const char *path, struct ground_place *place);
/* Writes the `ground` file of a rehearsal's plan. */
MUST_USE bool places_write(const struct plan *rehearsal, const char *folder, struct error *err);
