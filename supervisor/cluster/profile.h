/* profile.h: what the nodes of one store should agree on, as a keyed digest of each part: the
 * version, the declarations, and each setting of gateway.yaml that is not about one machine. */
#pragma once
#include "supervisor/registry/registry.h"

/* Each item is "PART=DIGEST". */
struct strings profile_of(const struct load *load, struct arena *arena);
/* The names of the parts that are not alike in both. */
struct strings profile_differences(struct strings ours, struct strings theirs, struct arena *arena);
