/* ruling.h: what the rules that are bound to a tool make of one call. A call of a tool that has
 * none has no ruling, and each function here takes that NULL. */
#pragma once
#include "supervisor/access/caller.h"
#include "supervisor/access/rule.h"
#include "supervisor/registry/tool.h"

/* The first condition that a call does not meet. */
enum rule_miss {
    MISSES_NOTHING,
    MISSES_GROUPS,
    MISSES_LABELS,
    MISSES_ARGUMENTS,
    AWAITS_ARGUMENTS /* it meets the rest, and they have not been looked at */
};

struct ruling {
    const struct tool *tool; /* borrowed, as is the next */
    const struct caller *caller;
    struct strings supposed_labels; /* count as carried; borrowed */
    /* A bit for each of the tool's `adds_labels` that came with this call, and so says nothing of
     * what led to it. */
    uint64_t own_labels;
    bool knows_arguments, is_approved;
    struct rule_finding {
        bool fits_arguments;
        enum rule_miss miss; /* when it was last decided */
    } findings[];            /* one for each of the tool's rules */
};

/* It is decided already. */
struct ruling *ruling_new(const struct tool *tool, const struct caller *caller,
                          struct strings supposed_labels, struct arena *arena);
/* For what outlives its call. The caller frees it. */
struct ruling *ruling_copy(const struct ruling *ruling);

/* Looks again at the session's labels. True if that changed anything. */
bool ruling_decide(struct ruling *ruling);
/* `matches` are as in struct prepared_call. It decides again. */
void ruling_learn_arguments(struct ruling *ruling, struct slice matches);
/* Before the tool's `adds_labels` are given to the session. */
void ruling_note_own_labels(struct ruling *ruling);

/* The next rule that holds and has this effect, from a `position` of 0; then NULL. */
const struct bound_rule *ruling_next(const struct ruling *ruling, enum rule_effect effect,
                                     size_t *position);
const struct access_rule *ruling_first(const struct ruling *ruling, enum rule_effect effect);
bool ruling_looks_at_arguments(const struct ruling *ruling);
/* Whether the call needs more than a yes or a no from the gate. */
bool ruling_needs_scrutiny(const struct ruling *ruling);
/* False if a rule denies it. Of a resource or a prompt, any rule that holds does. */
MUST_USE bool ruling_allows(const struct ruling *ruling, struct error *err);
/* False if the session has since gained a label under which it would be ruled more strictly. */
MUST_USE bool ruling_stands(const struct ruling *ruling, struct error *err);
/* Whether it needs approval because of what its session has been exposed to. */
bool ruling_asks_for_a_label(const struct ruling *ruling);
/* Names those that ask for approval, as long as the tool's identity stays the same. */
const char *ruling_name_askers(const struct ruling *ruling, struct arena *arena);
/* "the rule at gateway.yaml:12 asks for it", or the operator's reason. */
const char *rule_why(const struct access_rule *rule, struct arena *arena);

/* Whether rules deny it every call, whatever its labels and arguments. */
bool rules_shut_out(const struct tool *tool, const struct caller *caller);
