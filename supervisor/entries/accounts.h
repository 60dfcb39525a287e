/* accounts.h: the host's users and groups, as the kernel reports those of a socket's peer. */
#pragma once
#include "common/base.h"

#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

gid_t account_find_group(const char *name); /* or NO_GROUP */
/* Whether the peer is root, our own user or in `group`. The caller frees `login`: "unix:NAME". */
bool account_may_administer(int socket, gid_t group, char **login);
