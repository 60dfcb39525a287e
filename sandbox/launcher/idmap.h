/* idmap.h: mounts through which a tool's uid acts as a folder's owner. For root only. */
#pragma once
#include "common/base.h"

#include <sys/types.h>

/* Two ids that change places. Every other id stays as it is. */
struct id_swap {
    uint32_t one, other;
};

static inline uint32_t id_swap_apply(struct id_swap swap, uint32_t id) {
    return id == swap.one ? swap.other : id == swap.other ? swap.one : id;
}

/* Shows the detached mount `tree` with these ids swapped, unless the users are one and the same.
 * False with errno set. */
MUST_USE bool idmap_swap(int tree, struct id_swap users, struct id_swap groups);
/* Swaps the owner and group of `tree` itself with `uid` and `gid`. */
MUST_USE bool idmap_lend(int tree, uid_t uid, gid_t gid);
