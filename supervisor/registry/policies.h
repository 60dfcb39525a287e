/* policies.h: the operator's sandbox policies, by name or written inside a declaration. */
#pragma once
#include "common/settings/table.h"
#include "sandbox/policy.h"
#include "supervisor/registry/survey.h"

#define MAX_EXTENDS_DEPTH 32

struct declarations;

struct policies {
    struct reading base; /* where everything is kept and reported */
    const char *folder;
    struct map by_name;
    size_t resolutions;
};

extern const struct setting policy_settings[];

/* Reads and checks every file of `survey`, whether or not a tool uses it. */
struct policies policies_load(struct reading base, const char *folder, const struct survey *survey);
/* `sandbox` is a declaration's: a policy, its name, a list of names, or NULL for the default. False
 * if a named policy that it rests on has a fault, which may have been reported earlier. */
MUST_USE bool policies_resolve(struct policies *policies, const struct node *sandbox,
                               struct policy *policy);
/* The same for two, either of which may be NULL. */
MUST_USE bool policies_resolve_over(struct policies *policies, const struct node *base,
                                    const struct node *added, struct policy *policy);
/* Gives `loaded` each one that has no fault. */
void policies_list(struct policies *policies, struct declarations *loaded);
void drop_policies(struct policies *policies); /* what was resolved lives on in the arena */
