/* The metaschemas of 2020-12 and draft-07, for an argument that is itself a schema. */
#include "worker/shared/schema/check.h"
#include "worker/shared/schema/syntax.h"

#define STEPS_TO_FIND_A_KEYWORD 4

struct inspection {
    struct check *check;
    const struct rule *rule;
    bool valid;
};

static void on_fault(void *context, struct value culprit, const char *expected) {
    struct inspection *inspection = context;
    inspection->valid =
        REPORT(inspection->check, .rule = inspection->rule, .at = culprit, .expected = expected);
}

static void on_subschema(void *context, struct value subschema) {
    struct inspection *inspection = context;
    if (check_goes_on(inspection->check, inspection->valid))
        inspection->valid &=
            check_node(inspection->check, inspection->rule->owner, subschema, NULL);
}

bool check_is_schema(struct check *check, const struct rule *rule, struct value value,
                     struct marks *marks) {
    if (!syntax_is_schema(value))
        return REPORT(check, .rule = rule, .at = value, .expected = SYNTAX_A_SCHEMA);
    struct inspection inspection = { check, rule, true };
    struct syntax_listener listener = { on_fault, on_subschema, &inspection, check->budget };
    unsigned draft = DRAFT_BIT(rule->owner->resource->dialect.draft);
    for (struct tree_walk walk = tree_walk(value);
         check_goes_on(check, inspection.valid) && tree_next(&walk);) {
        budget_spend(check->budget, STEPS_TO_FIND_A_KEYWORD);
        const struct keyword *keyword =
            keyword_find(check_characters(check, tree_key(walk.value)), draft);
        if (keyword) {
            syntax_check(keyword->shape, walk.value, &listener);
            check_mark(marks, walk.index);
        }
    }
    return inspection.valid;
}
