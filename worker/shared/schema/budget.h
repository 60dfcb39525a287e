/* budget.h: the bound on one check. It counts steps, each some tens of nanoseconds of work, so the
 * verdict does not depend on how busy the machine is. */
#pragma once
#include "common/base.h"

#define BYTES_PER_STEP 16 /* of text that is only copied, hashed or counted */

struct budget {
    int64_t at_hand; /* steps until the next look at the clock */
    int64_t spent, allowed;
    int64_t cpu_started_ns;
    bool exhausted;
};

struct budget budget_for(size_t input_size);
bool budget_refill(struct budget *budget);
void budget_exhaust(struct budget *budget);

/* Once false, always false. */
static inline bool budget_spend(struct budget *budget, size_t steps) {
    budget->at_hand -= (int64_t)steps;
    return budget->at_hand >= 0 || budget_refill(budget);
}
