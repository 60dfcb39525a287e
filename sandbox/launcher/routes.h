/* routes.h: a network in which every address is this machine's. It takes no kernel module. */
#pragma once
#include "common/base.h"

/* In a new network namespace. Leaves IPv6 out where the kernel has none. False with errno set. */
MUST_USE bool routes_make_all_local(void);
