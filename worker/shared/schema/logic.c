/* The keywords that apply subschemas to the value itself. */
#include "worker/shared/schema/check.h"

bool check_reference(struct check *check, const struct rule *rule, struct value value,
                     struct marks *marks) {
    const struct node *target = rule->schema;
    struct slice anchor = rule->dynamic_anchor;
    for (const struct scope *scope = check->scope; anchor.size > 0 && scope; scope = scope->outer) {
        budget_spend(check->budget, 1 + anchor.size / BYTES_PER_STEP);
        const struct node *outer = map_get(&scope->resource->dynamic_anchors, anchor);
        target = outer ? outer : target;
    }
    return check_node(check, target, value, marks);
}

bool check_all_of(struct check *check, const struct rule *rule, struct value value,
                  struct marks *marks) {
    bool valid = true;
    for (size_t i = 0; i < rule->count && check_goes_on(check, valid); i++)
        valid &= check_node(check, rule->entries[i].schema, value, marks);
    return valid;
}

static bool report_no_branch(struct check *check, const struct rule *rule, struct value value,
                             struct marks *marks) {
    if (check->room == 0)
        return false;
    check_report_closest(check, rule, value);
    /* The members that the intended branch knows should not be called unknown as well. */
    for (size_t i = 0; marks && i < marks->count; i++)
        check_mark(marks, i);
    return false;
}

bool check_any_of(struct check *check, const struct rule *rule, struct value value,
                  struct marks *marks) {
    bool valid = false;
    for (size_t i = 0; i < rule->count && (!valid || marks) && !check->budget->exhausted; i++)
        valid |= check_quietly(check, rule->entries[i].schema, value, marks);
    return valid || report_no_branch(check, rule, value, marks);
}

bool check_one_of(struct check *check, const struct rule *rule, struct value value,
                  struct marks *marks) {
    size_t matched = SIZE_MAX;
    for (size_t i = 0; i < rule->count && !check->budget->exhausted; i++) {
        if (!check_quietly(check, rule->entries[i].schema, value, marks))
            continue;
        if (matched != SIZE_MAX)
            return REPORT(check, .rule = rule, .at = value, .found = matched, .also_found = i);
        matched = i;
    }
    return matched != SIZE_MAX || report_no_branch(check, rule, value, marks);
}

bool check_not(struct check *check, const struct rule *rule, struct value value,
               UNUSED struct marks *marks) {
    return !check_quietly(check, rule->schema, value, NULL) ||
           REPORT(check, .rule = rule, .at = value);
}

bool check_condition(struct check *check, const struct rule *rule, struct value value,
                     struct marks *marks) {
    bool holds = check_quietly(check, rule->schema, value, marks);
    const struct rule *branch = node_rule(rule->owner, holds ? KW_THEN : KW_ELSE);
    return !branch || check_node(check, branch->schema, value, marks);
}
