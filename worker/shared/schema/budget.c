#include "worker/shared/schema/budget.h"

#include <time.h>

#define BASE_STEPS 4000000
#define STEPS_PER_BYTE 64
#define MOST_STEPS 250000000
#define STEPS_AT_HAND 4096

/* One step of a pattern can hide a long comparison, as in a{60000} or \1. So a check also ends
 * if its CPU time runs far ahead of its count. */
#define BASE_CPU_NS 500000000
#define CPU_NS_PER_STEP 400
#define MOST_CPU_NS 20000000000

struct budget budget_for(size_t input_size) {
    size_t steps = MIN(BASE_STEPS + STEPS_PER_BYTE * input_size, MOST_STEPS);
    return (struct budget){ .at_hand = STEPS_AT_HAND, .allowed = (int64_t)steps };
}

static bool has_cpu_time(struct budget *budget) {
    struct timespec now;
    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) < 0)
        return false;
    int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (budget->cpu_started_ns == 0)
        budget->cpu_started_ns = now_ns;
    return now_ns - budget->cpu_started_ns <
           MIN(BASE_CPU_NS + CPU_NS_PER_STEP * budget->spent, MOST_CPU_NS);
}

bool budget_refill(struct budget *budget) {
    budget->spent += STEPS_AT_HAND - budget->at_hand;
    budget->at_hand = STEPS_AT_HAND;
    if (budget->exhausted || budget->spent > budget->allowed || !has_cpu_time(budget))
        budget_exhaust(budget);
    return !budget->exhausted;
}

void budget_exhaust(struct budget *budget) {
    *budget = (struct budget){ .at_hand = -1, .exhausted = true };
}
