/* Turns each keyword's value into the form in which checking wants it. */
#include "worker/shared/schema/compiler.h"
#include "worker/shared/schema/equality.h"

static pcre2_code *read_pattern(struct compiler *compiler, struct value source) {
    struct error why;
    pcre2_code *pattern =
        pattern_compile(span_characters(tree_token(source), &compiler->spare), &why);
    if (!pattern)
        compiler_fault(compiler, source,
                       "%s is not a regular expression: %s; write one as JavaScript does, with a "
                       "backslash before punctuation that is meant literally",
                       compiler_quote(compiler, source), why.message);
    return pattern;
}

static void allow_value(struct compiler *compiler, struct rule *rule, struct value value) {
    struct slice form = equality_form(value, &compiler->spare, &compiler->budget);
    form.data = arena_copy(&compiler->schema->arena, form);
    map_put(&rule->index, form, rule);
    rule->types |= TYPE_BIT(tree_kind(value));
}

static void read_types(struct rule *rule) {
    rule->types = keyword_type_bit(rule->source);
    for (struct tree_walk walk = tree_walk(rule->source); tree_next(&walk);)
        rule->types |= keyword_type_bit(walk.value);
}

static void read_number(struct compiler *compiler, struct rule *rule) {
    struct decimal number = decimal_read(tree_token(rule->source));
    if (rule->keyword->shape == SHAPE_COUNT)
        rule->limit = decimal_to_count(&number);
    else
        rule->number = number;
    if (rule_is(rule, KW_MULTIPLE_OF) && number.digit_count > DECIMAL_MOST_DIVISOR_DIGITS)
        compiler_fault(compiler, rule->source,
                       "multipleOf may have %d significant digits; round it",
                       DECIMAL_MOST_DIVISOR_DIGITS);
}

static void read_entries(struct compiler *compiler, struct rule *rule);

static struct rule *read_needs(struct compiler *compiler, const struct rule *rule,
                               struct value names) {
    struct rule *needs = arena_allocate(&compiler->schema->arena, sizeof *needs);
    *needs = (struct rule){ .keyword = rule->keyword, .owner = rule->owner, .source = names };
    read_entries(compiler, needs);
    return needs;
}

static void read_entries(struct compiler *compiler, struct rule *rule) {
    rule->count = tree_count(rule->source);
    rule->entries = arena_allocate(&compiler->schema->arena, rule->count * sizeof *rule->entries);
    for (struct tree_walk walk = tree_walk(rule->source); tree_next(&walk);) {
        struct rule_entry *entry = &rule->entries[walk.index];
        entry->schema = compiler_known_node(compiler, walk.value);
        if (tree_kind(walk.value) == SPAN_ARRAY)
            entry->needs = read_needs(compiler, rule, walk.value);
        if (!walk.in_object && entry->schema)
            continue;
        entry->key = walk.in_object ? tree_key(walk.value) : walk.value;
        entry->name = compiler_keep_text(compiler, entry->key);
        if (rule_is(rule, KW_PATTERN_PROPERTIES))
            entry->pattern = read_pattern(compiler, entry->key);
        else
            map_put(&rule->index, entry->name, entry);
    }
}

void compiler_read_operand(struct compiler *compiler, struct rule *rule) {
    switch (rule->keyword->shape) {
    case SHAPE_ANY:
        if (rule_is(rule, KW_CONST))
            allow_value(compiler, rule, rule->source);
        break;
    case SHAPE_ARRAY:
        for (struct tree_walk walk = tree_walk(rule->source); tree_next(&walk);)
            allow_value(compiler, rule, walk.value);
        break;
    case SHAPE_TYPES: read_types(rule); break;
    case SHAPE_NUMBER:
    case SHAPE_DIVISOR:
    case SHAPE_COUNT: read_number(compiler, rule); break;
    case SHAPE_PATTERN: rule->pattern = read_pattern(compiler, rule->source); break;
    case SHAPE_SCHEMA:
    case SHAPE_SCHEMA_OR_SCHEMAS:
        rule->schema = compiler_known_node(compiler, rule->source);
        if (!rule->schema)
            read_entries(compiler, rule);
        break;
    case SHAPE_NAMES:
    case SHAPE_SCHEMAS:
    case SHAPE_NAMES_MAP:
    case SHAPE_SCHEMA_MAP:
    case SHAPE_SCHEMA_OR_NAMES_MAP: read_entries(compiler, rule); break;
    default: break;
    }
}
