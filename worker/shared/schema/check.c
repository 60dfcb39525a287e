#include "worker/shared/schema/check.h"

#define STEPS_TO_ALLOCATE 4

static struct marks marks_for(struct check *check, size_t count) {
    budget_spend(check->budget, STEPS_TO_ALLOCATE + count / 4);
    return (struct marks){ allocate(count), count };
}

static void merge_marks(struct marks *into, const struct marks *from) {
    for (size_t i = 0; into && i < from->count; i++)
        into->evaluated[i] |= from->evaluated[i];
}

static void drop_marks(struct marks *marks) {
    drop_memory(&marks->evaluated);
}

static inline bool apply_rules(struct check *check, const struct node *node, struct value value,
                               struct marks *marks) {
    enum span_kind kind = tree_kind(value);
    bool valid = true;
    for (size_t i = 0; i < node->count && check_goes_on(check, valid); i++) {
        const struct rule *rule = &node->rules[i];
        const struct keyword *keyword = rule->keyword;
        if (!keyword->check || (keyword->only_for && keyword->only_for != kind))
            continue;
        valid &= keyword->check(check, rule, value, marks);
        if (check->budget->exhausted && !check->stuck_rule) {
            check->stuck_rule = rule;
            check->stuck_at = value.cell;
        }
        if (!valid && keyword_id(keyword) <= KW_TYPE)
            break; /* a value of the wrong kind has no other problem worth telling */
    }
    return valid;
}

/* unevaluatedItems and unevaluatedProperties see what their own node evaluates, and no more. */
static bool apply_rules_afresh(struct check *check, const struct node *node, struct value value,
                               struct marks *marks) {
    scoped(marks) struct marks own = marks_for(check, marks ? marks->count : tree_count(value));
    bool valid = apply_rules(check, node, value, &own);
    merge_marks(marks, &own);
    return valid;
}

bool check_node(struct check *check, const struct node *node, struct value value,
                struct marks *marks) {
    if (check->depth == MAX_NODE_NESTING)
        budget_exhaust(check->budget);
    if (!budget_spend(check->budget, 1))
        return false;
    const struct scope *outer = check->scope;
    struct scope scope = { node->resource, outer };
    if (node->resource->dynamic_anchors.count > 0)
        check->scope = &scope;
    check->depth++;
    bool asks = node->present &
                (KEYWORD_BIT(KW_UNEVALUATED_ITEMS) | KEYWORD_BIT(KW_UNEVALUATED_PROPERTIES));
    bool valid = asks ? apply_rules_afresh(check, node, value, marks)
                      : apply_rules(check, node, value, marks);
    check->depth--;
    check->scope = outer;
    return valid;
}

static bool check_tentatively(struct check *check, const struct node *node, struct value value,
                              struct marks *marks) {
    scoped(marks) struct marks own = marks_for(check, marks->count);
    bool valid = check_node(check, node, value, &own);
    if (valid)
        merge_marks(marks, &own);
    return valid;
}

bool check_quietly(struct check *check, const struct node *node, struct value value,
                   struct marks *marks) {
    size_t room = check->room;
    check->room = 0;
    bool valid =
        marks ? check_tentatively(check, node, value, marks) : check_node(check, node, value, NULL);
    check->room = room;
    return valid;
}

bool check_part(struct check *check, const struct rule *rule, const struct node *node,
                struct value part) {
    if (node->present == KEYWORD_BIT(KW_FALSE) && rule->schema == node)
        return REPORT(check, .rule = rule, .at = part);
    return check_node(check, node, part, NULL);
}

bool check_report(struct check *check, const struct problem *problem) {
    if (!check->budget->exhausted)
        buffer_add(&check->problems, (struct slice){ (const char *)problem, sizeof *problem });
    check->room -= !problem->is_alternative;
    return false;
}

struct slice check_characters(struct check *check, struct value string) {
    budget_spend(check->budget, 1 + string.cell->extent / BYTES_PER_STEP);
    return span_characters(tree_token(string), &check->spare);
}

void drop_check(struct check *check) {
    drop_buffer(&check->problems);
    drop_buffer(&check->spare);
    drop_matcher(&check->matcher);
}
