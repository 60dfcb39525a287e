/* overrides.h: what `skills.overrides` says of each skill. */
#pragma once
#include "common/settings/reading.h"
#include "supervisor/skills/folder.h"

/* Refuses an entry that is no map, or whose name is that of no skill. `overrides` may be NULL. */
void skill_overrides_check(const struct node *overrides, struct skill_places skills,
                           struct reading *reading);
/* One map: `base`, then each glob that matches as written, then the entry for just this name. */
const struct node *skill_overrides_merge(const struct node *overrides, const char *name,
                                         const struct node *base, struct arena *arena);
