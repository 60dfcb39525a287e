/* own.h: the cgroup that this process is in, and the one beneath which it may make others. */
#pragma once
#include "common/base.h"

/* The folder of our group in the v1 hierarchy that has `controller`, or NULL. The caller frees it.
 */
char *cgroup_own_v1(const char *controller);
/* The v2 group that cgroups_make_room emptied for us, or NULL. The caller frees it. */
char *cgroup_own_v2(void);
/* Makes `controller` available to the children of the v2 group `folder`. */
bool cgroup_pass_down(const char *folder, const char *controller);
