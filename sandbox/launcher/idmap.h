/* idmap.h: mounts through which a tool's uid acts as a folder's owner. For root only. */
#pragma once
#include "common/base.h"

#include <sys/types.h>

/* Makes what belongs to the owner and group of the detached mount `tree` seem to belong to `uid`
 * and `gid`, and the reverse for what they create. False with errno set. */
MUST_USE bool idmap_lend(int tree, uid_t uid, gid_t gid);
