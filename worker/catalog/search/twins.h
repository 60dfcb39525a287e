/* twins.h: for each tool, the other whose description is most like its own. Time is linear, since
 * each is compared with only some of those that share its rarest terms. */
#pragma once
#include "worker/catalog/search/index.h"

struct twin {
    uint32_t place;
    float likeness; /* the share of their terms that they have in common; 0 if there is no twin */
};

/* An item for each tool, in `arena`. Only candidates have twins, or are twins. */
struct twin *twins_find(const struct index *index, const bool *is_candidate, struct arena *arena);
