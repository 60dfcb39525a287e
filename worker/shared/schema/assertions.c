/* The keywords that judge a value without a subschema. */
#include "worker/shared/schema/check.h"
#include "worker/shared/schema/equality.h"

#define DIGITS_PER_STEP 4
#define LONGEST_CHARACTER 12 /* an escaped surrogate pair */

static struct decimal read_number(struct check *check, struct value value) {
    budget_spend(check->budget, value.cell->extent / DIGITS_PER_STEP);
    return decimal_read(tree_token(value));
}

bool check_false(struct check *check, const struct rule *rule, struct value value,
                 UNUSED struct marks *marks) {
    return REPORT(check, .rule = rule, .at = value);
}

bool check_type(struct check *check, const struct rule *rule, struct value value,
                UNUSED struct marks *marks) {
    enum span_kind kind = tree_kind(value);
    bool valid = rule->types & TYPE_BIT(kind);
    if (!valid && kind == SPAN_NUMBER && rule->types & TYPE_BIT(TYPE_INTEGER)) {
        struct decimal number = read_number(check, value);
        valid = decimal_is_integer(&number);
    }
    return valid || REPORT(check, .rule = rule, .at = value);
}

bool check_allowed_values(struct check *check, const struct rule *rule, struct value value,
                          UNUSED struct marks *marks) {
    return (rule->types & TYPE_BIT(tree_kind(value)) &&
            map_get(&rule->index, equality_form(value, &check->spare, check->budget))) ||
           REPORT(check, .rule = rule, .at = value);
}

bool check_bound(struct check *check, const struct rule *rule, struct value value,
                 UNUSED struct marks *marks) {
    struct decimal number = read_number(check, value);
    int side = decimal_compare(&number, &rule->number);
    bool valid = rule_is(rule, KW_MINIMUM)             ? side >= 0
                 : rule_is(rule, KW_MAXIMUM)           ? side <= 0
                 : rule_is(rule, KW_EXCLUSIVE_MINIMUM) ? side > 0
                                                       : side < 0;
    return valid || REPORT(check, .rule = rule, .at = value);
}

bool check_multiple(struct check *check, const struct rule *rule, struct value value,
                    UNUSED struct marks *marks) {
    struct decimal number = read_number(check, value);
    budget_spend(check->budget,
                 (size_t)(number.digit_count + MIN(MAX(number.magnitude, 0), 64)) / 2);
    return decimal_is_multiple(&number, &rule->number) || REPORT(check, .rule = rule, .at = value);
}

static size_t count_characters(struct slice text) {
    const uint64_t low_bits = 0x0101010101010101;
    size_t continuations = 0, at = 0;
    for (uint64_t word; text.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        continuations += (word >> 7 & ~word >> 6 & low_bits) * low_bits >> 56;
    }
    for (; at < text.size; at++)
        continuations += (text.data[at] & 0xc0) == 0x80;
    return text.size - continuations;
}

static size_t size_of(struct check *check, struct value value) {
    if (tree_kind(value) == SPAN_STRING)
        return count_characters(check_characters(check, value));
    size_t count = tree_count(value);
    budget_spend(check->budget, count / 4);
    return count;
}

bool check_min_size(struct check *check, const struct rule *rule, struct value value,
                    UNUSED struct marks *marks) {
    if (tree_kind(value) == SPAN_STRING &&
        (value.cell->extent - 2 + LONGEST_CHARACTER - 1) / LONGEST_CHARACTER >= rule->limit)
        return true;
    size_t size = size_of(check, value);
    return size >= rule->limit || REPORT(check, .rule = rule, .at = value, .found = size);
}

bool check_max_size(struct check *check, const struct rule *rule, struct value value,
                    UNUSED struct marks *marks) {
    if (value.cell->extent <= rule->limit)
        return true;
    size_t size = size_of(check, value);
    return size <= rule->limit || REPORT(check, .rule = rule, .at = value, .found = size);
}

bool check_pattern(struct check *check, const struct rule *rule, struct value value,
                   UNUSED struct marks *marks) {
    return pattern_search(rule->pattern, check_characters(check, value), &check->matcher,
                          check->budget) ||
           REPORT(check, .rule = rule, .at = value);
}

bool check_unique(struct check *check, const struct rule *rule, struct value value,
                  UNUSED struct marks *marks) {
    if (!tree_is_true(rule->source))
        return true;
    struct repeat repeat = equality_find_repeat(value, check->budget);
    return !repeat.later.cell || REPORT(check, .rule = rule, .at = repeat.later,
                                        .found = tree_toward(value, repeat.earlier.cell).index);
}
