/* check.h: what the files that judge a value share.
 *
 * A check first runs with no room for problems, and so stops at the first. If the value fails, it
 * runs again with room. Once the budget is exhausted no verdict means anything, whichever way `not`
 * or `anyOf` has turned it, and whoever began the check must refuse. */
#pragma once
#include "worker/shared/schema/node.h"

/* A rule that a value broke. It becomes words only if it is reported. */
struct problem {
    const struct rule *rule;
    struct value at;
    struct value missing;     /* the name of a property that `at` lacks */
    const char *expected;     /* what a metaschema wanted */
    size_t found, also_found; /* a count or an index; or the two branches of oneOf that matched */
    size_t among;             /* this is from the closest of so many branches that could be meant */
    bool is_alternative;      /* mending this would do instead of mending the problem before it */
};

/* Which members of a container some keyword has evaluated. NULL stands for "nobody asks". */
struct marks {
    bool *evaluated;
    size_t count;
};

/* The resources that checking has entered, innermost first. */
struct scope {
    const struct resource *resource;
    const struct scope *outer;
};

struct check {
    struct budget *budget;
    const struct scope *scope;
    size_t depth;
    struct buffer problems;        /* a struct problem for each */
    size_t room;                   /* for more of them */
    const struct rule *stuck_rule; /* where the budget ran out */
    const struct cell *stuck_at;
    struct matcher matcher;
    struct buffer spare;
};

/* check.c */
void drop_check(struct check *check);
bool check_node(struct check *check, const struct node *node, struct value value,
                struct marks *marks);
/* The same, but a failure leaves no problem and no mark. */
bool check_quietly(struct check *check, const struct node *node, struct value value,
                   struct marks *marks);
/* Checks a member that `rule` applies `node` to, and blames `rule` if `node` is `false`. */
bool check_part(struct check *check, const struct rule *rule, const struct node *node,
                struct value part);
/* Yields false. */
bool check_report(struct check *check, const struct problem *problem);
#define REPORT(check, ...)                                                                         \
    ((check)->room > 0 && check_report((check), &(struct problem){ __VA_ARGS__ }))
/* Valid until the next call, or the next check of a node. */
struct slice check_characters(struct check *check, struct value string);

/* Whether a value passes `node` by its type alone, as most scalars do. Costs no step. */
static inline bool check_is_sure(const struct node *node, struct value value) {
    enum span_kind kind = tree_kind(value);
    return node->sure_types & TYPE_BIT(kind) ||
           (kind == SPAN_NUMBER && node->sure_types & TYPE_BIT(TYPE_INTEGER) &&
            tree_is_plain_integer(value));
}

/* Whether there is reason to look further, given the verdict so far. */
static inline bool check_goes_on(struct check *check, bool valid) {
    return (valid || check->room > 0) && budget_spend(check->budget, 1);
}

static inline void check_mark(struct marks *marks, size_t index) {
    if (marks)
        marks->evaluated[index] = true;
}

/* Neighbouring keywords that share a check, such as prefixItems and items, run it once. */
static inline bool check_has_run(const struct rule *rule) {
    return rule > rule->owner->rules && rule[-1].keyword->check == rule->keyword->check;
}

static inline bool problem_is_mismatch(const struct problem *problem) {
    return keyword_id(problem->rule->keyword) <= KW_TYPE;
}

/* assertions.c */
rule_check check_false, check_type, check_allowed_values, check_bound, check_multiple,
    check_min_size, check_max_size, check_pattern, check_unique;

/* logic.c */
rule_check check_reference, check_all_of, check_any_of, check_one_of, check_not, check_condition;

/* containers.c */
rule_check check_items, check_contains, check_members, check_names, check_required,
    check_dependents, check_unevaluated;

/* The subschemas that a node has for one member: zero it, then call check_next_for_member. */
struct applicable {
    const struct rule *rule;
    const struct node *schema;
    size_t position;
};
bool check_next_for_member(struct check *check, const struct node *node, struct value key,
                           struct applicable *applicable);
struct applicable check_for_item(const struct node *node, size_t index); /* zeroed if none */
/* The caller frees the result: for each of the rule's entries, whether `object` has it. */
bool *check_find_present(struct check *check, const struct rule *rule, struct value object);

/* metaschema.c */
rule_check check_is_schema;

/* closest.c: reports why the branch of anyOf or oneOf that `value` came nearest to failed. */
void check_report_closest(struct check *check, const struct rule *rule, struct value value);
