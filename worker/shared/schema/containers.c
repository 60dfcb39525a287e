/* The keywords that look at the items of an array or the members of an object. */
#include "worker/shared/schema/check.h"

#define LONGEST_EXPECTED_KEY 64 /* that is compared within its member's own step */

struct applicable check_for_item(const struct node *node, size_t index) {
    const struct rule *first = node_rule(node, KW_ITEMS_07), *rest = first;
    if (!first) {
        first = node_rule(node, KW_PREFIX_ITEMS);
        rest = node_rule(node, KW_ITEMS);
    } else if (first->count > 0) {
        rest = node_rule(node, KW_ADDITIONAL_ITEMS);
    }
    if (first && index < first->count)
        return (struct applicable){ .rule = first, .schema = first->entries[index].schema };
    return (struct applicable){ .rule = rest, .schema = rest ? rest->schema : NULL };
}

bool check_items(struct check *check, const struct rule *rule, struct value value,
                 struct marks *marks) {
    if (check_has_run(rule))
        return true;
    bool valid = true;
    struct applicable item = { 0 };
    for (struct tree_walk walk = tree_walk(value);
         check_goes_on(check, valid) && tree_next(&walk);) {
        if (walk.index <= rule->count)
            item = check_for_item(rule->owner, walk.index);
        if (!item.schema)
            break;
        valid &= check_is_sure(item.schema, walk.value) ||
                 check_part(check, item.rule, item.schema, walk.value);
        check_mark(marks, walk.index);
    }
    return valid;
}

bool check_contains(struct check *check, const struct rule *rule, struct value value,
                    struct marks *marks) {
    const struct rule *least = node_rule(rule->owner, KW_MIN_CONTAINS);
    const struct rule *most = node_rule(rule->owner, KW_MAX_CONTAINS);
    uint64_t needed = least ? least->limit : 1;
    size_t found = 0;
    for (struct tree_walk walk = tree_walk(value);
         (found < needed || most || marks) && check_goes_on(check, true) && tree_next(&walk);) {
        if (check_quietly(check, rule->schema, walk.value, NULL)) {
            found++;
            check_mark(marks, walk.index);
        }
    }
    if (found < needed)
        return REPORT(check, .rule = least ? least : rule, .at = value, .found = found);
    return !most || found <= most->limit ||
           REPORT(check, .rule = most, .at = value, .found = found);
}

static const struct rule_entry *entry_for(struct check *check, const struct rule *rule,
                                          struct value key) {
    return rule ? map_get(&rule->index, check_characters(check, key)) : NULL;
}

/* The same, but quicker for keys in the schema's own order, as they mostly are. */
static inline const struct rule_entry *entry_near(struct check *check, const struct rule *rule,
                                                  struct value key, size_t *expected) {
    if (*expected < rule->count && key.cell->extent <= LONGEST_EXPECTED_KEY &&
        slice_equal(tree_token(rule->entries[*expected].key), tree_token(key)))
        return &rule->entries[(*expected)++];
    const struct rule_entry *entry = entry_for(check, rule, key);
    if (entry)
        *expected = (size_t)(entry - rule->entries) + 1;
    return entry;
}

static bool offer(struct applicable *applicable, const struct rule *rule,
                  const struct node *schema) {
    applicable->rule = rule;
    applicable->schema = schema;
    return true;
}

/* Position 0 is `properties`, and each later one a pattern. */
bool check_next_for_member(struct check *check, const struct node *node, struct value key,
                           struct applicable *applicable) {
    if (applicable->position == 0) {
        applicable->position++;
        const struct rule *properties = node_rule(node, KW_PROPERTIES);
        const struct rule_entry *entry = entry_for(check, properties, key);
        if (entry)
            return offer(applicable, properties, entry->schema);
    }
    const struct rule *patterns = node_rule(node, KW_PATTERN_PROPERTIES);
    while (patterns && applicable->position <= patterns->count && !check->budget->exhausted) {
        const struct rule_entry *entry = &patterns->entries[applicable->position++ - 1];
        if (pattern_search(entry->pattern, check_characters(check, key), &check->matcher,
                           check->budget))
            return offer(applicable, patterns, entry->schema);
    }
    const struct rule *others =
        applicable->schema ? NULL : node_rule(node, KW_ADDITIONAL_PROPERTIES);
    return others && offer(applicable, others, others->schema);
}

/* Its `properties`, unless a pattern may apply to a member that they name. */
static const struct rule *properties_alone(const struct node *node) {
    return node->present & KEYWORD_BIT(KW_PATTERN_PROPERTIES) ? NULL
                                                              : node_rule(node, KW_PROPERTIES);
}

bool check_members(struct check *check, const struct rule *rule, struct value value,
                   struct marks *marks) {
    if (check_has_run(rule))
        return true;
    bool valid = true;
    const struct rule *alone = properties_alone(rule->owner);
    size_t expected = 0;
    for (struct tree_walk walk = tree_walk(value);
         check_goes_on(check, valid) && tree_next(&walk);) {
        struct value key = tree_key(walk.value);
        const struct rule_entry *entry = alone ? entry_near(check, alone, key, &expected) : NULL;
        if (entry) {
            valid &= check_is_sure(entry->schema, walk.value) ||
                     check_part(check, alone, entry->schema, walk.value);
            check_mark(marks, walk.index);
            continue;
        }
        struct applicable member = { .position = alone != NULL };
        while (check_next_for_member(check, rule->owner, key, &member)) {
            valid &= check_part(check, member.rule, member.schema, walk.value);
            check_mark(marks, walk.index);
        }
    }
    return valid;
}

bool check_names(struct check *check, const struct rule *rule, struct value value,
                 UNUSED struct marks *marks) {
    bool valid = true;
    for (struct tree_walk walk = tree_walk(value); check_goes_on(check, valid) && tree_next(&walk);)
        valid &= check_node(check, rule->schema, tree_key(walk.value), NULL);
    return valid;
}

bool *check_find_present(struct check *check, const struct rule *rule, struct value object) {
    bool *present = allocate(rule->count);
    budget_spend(check->budget, 2 + rule->count / 4);
    for (struct tree_walk walk = tree_walk(object); tree_next(&walk);) {
        const struct rule_entry *entry = entry_for(check, rule, tree_key(walk.value));
        if (entry)
            present[entry - rule->entries] = true;
    }
    return present;
}

static bool report_missing(struct check *check, const struct rule *rule, struct value object) {
    scoped(memory) bool *present = check_find_present(check, rule, object);
    for (size_t i = 0; i < rule->count && check->room > 0; i++)
        if (!present[i])
            check_report(check, &(struct problem){
                                    .rule = rule, .at = object, .missing = rule->entries[i].key });
    return false;
}

/* Neither an object's keys nor the required names repeat, so counting is enough. */
bool check_required(struct check *check, const struct rule *rule, struct value value,
                    UNUSED struct marks *marks) {
    size_t found = 0, expected = 0;
    for (struct tree_walk walk = tree_walk(value); found < rule->count && tree_next(&walk);)
        found += entry_near(check, rule, tree_key(walk.value), &expected) != NULL;
    budget_spend(check->budget, found);
    return found == rule->count || (check->room > 0 && report_missing(check, rule, value));
}

bool check_dependents(struct check *check, const struct rule *rule, struct value value,
                      struct marks *marks) {
    bool valid = true;
    for (struct tree_walk walk = tree_walk(value);
         check_goes_on(check, valid) && tree_next(&walk);) {
        const struct rule_entry *entry = entry_for(check, rule, tree_key(walk.value));
        if (entry)
            valid &= entry->needs ? check_required(check, entry->needs, value, NULL)
                                  : check_node(check, entry->schema, value, marks);
    }
    return valid;
}

bool check_unevaluated(struct check *check, const struct rule *rule, struct value value,
                       struct marks *marks) {
    bool valid = true;
    for (struct tree_walk walk = tree_walk(value);
         check_goes_on(check, valid) && tree_next(&walk);) {
        if (!marks->evaluated[walk.index])
            valid &= check_part(check, rule, rule->schema, walk.value);
        check_mark(marks, walk.index);
    }
    return valid;
}
