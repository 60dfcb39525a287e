#include "worker/openapi/document/assertions.h"

#include "common/json/write.h"
#include "worker/shared/schema/decimal.h"
#include "worker/shared/schema/pattern.h"

#include <strings.h>

#define LONGEST_SAMPLE 200
#define DEEPEST_VALUE 8

enum type {
    TYPE_STRING,
    TYPE_INTEGER,
    TYPE_NUMBER,
    TYPE_BOOLEAN,
    TYPE_OBJECT,
    TYPE_ARRAY,
    TYPE_NULL,
    TYPE_COUNT
};
#define ONLY(type) (1U << (type))

static const char *const spellings[TYPE_COUNT][3] = {
    { "string", "file", "str" },
    { "integer", "int", "long" },
    { "number", "float", "double" },
    { "boolean", "bool" },
    { "object" },
    { "array" },
    { "null" },
};

bool assertions_allow_null(const struct node *schema) {
    return flag_in(schema, "nullable", false) || flag_in(schema, "x-nullable", false);
}

static unsigned type_named(const struct node *name) {
    for (size_t type = 0; type < TYPE_COUNT; type++)
        for (size_t i = 0; i < COUNT_OF(spellings[type]) && spellings[type][i]; i++)
            if (strcasecmp(name->text.data, spellings[type][i]) == 0)
                return ONLY(type);
    return 0;
}

static unsigned types_of(const struct node *schema) {
    const struct node *named = node_member(schema, "type");
    unsigned types = named ? type_named(named) : 0;
    for (size_t i = 0; named && named->kind == NODE_LIST && i < named->count; i++)
        types |= type_named(named->items[i]);
    if (strcmp(text_in(schema, "format", ""), "int-or-string") == 0 && types)
        types |= ONLY(TYPE_STRING) | ONLY(TYPE_INTEGER);
    return types && assertions_allow_null(schema) ? types | ONLY(TYPE_NULL) : types;
}

static void add_types(unsigned types, struct buffer *out) {
    if (!types)
        return;
    if (!powerof2(types))
        put_json(out, "type", SLICE("["));
    for (size_t type = 0; type < TYPE_COUNT; type++)
        if (types & ONLY(type))
            put_text(out, powerof2(types) ? "type" : NULL, spellings[type][0]);
    buffer_add_text(out, powerof2(types) ? "" : "]");
}

/* Authors quote numbers, and leave strings such as 2.0 bare. The type says what they meant. */
static void add_typed(const struct node *value, unsigned types, struct buffer *out) {
    struct node meant = *value;
    types &= ~ONLY(TYPE_NULL);
    if (types == ONLY(TYPE_STRING) && (value->kind == NODE_NUMBER || value->kind == NODE_BOOLEAN))
        meant.kind = NODE_STRING;
    else if (value->kind == NODE_STRING && types && !(types & ONLY(TYPE_STRING)))
        meant.kind = node_kind_of_plain(value->text);
    node_add_json(&meant, out);
}

static bool is_shallow(const struct node *value, unsigned depth) {
    for (size_t i = 0; i < value->count; i++)
        if (depth == 0 || !is_shallow(value->items[i], depth - 1))
            return false;
    return true;
}

/* An array's `enum` of scalars is a common slip for that of its items. */
static void add_enum(const struct node *schema, unsigned types, struct buffer *out) {
    const struct node *values = list_in(schema, "enum");
    if (values->count == 0 ||
        ((types & ~ONLY(TYPE_NULL)) == ONLY(TYPE_ARRAY) && node_is_scalar(values->items[0])))
        return;
    bool lacks_null = assertions_allow_null(schema);
    put_json(out, "enum", SLICE("["));
    for (size_t i = 0; i < values->count; i++) {
        put_key(out, NULL);
        add_typed(values->items[i], types, out);
        lacks_null &= values->items[i]->kind != NODE_NULL;
    }
    buffer_add_text(out, lacks_null ? ",null]" : "]");
}

enum range {
    ANY_NUMBER,
    A_COUNT,
    A_DIVISOR
};

static void add_number(const char *key, const struct node *value, enum range range,
                       struct buffer *out) {
    if (!value || !node_is_scalar(value) || node_kind_of_plain(value->text) != NODE_NUMBER)
        return;
    scoped(buffer) struct buffer digits = { 0 };
    add_typed(value, ONLY(TYPE_NUMBER), &digits);
    struct decimal number = decimal_read(buffer_slice(&digits));
    if (range == ANY_NUMBER ||
        (range == A_COUNT && number.sign >= 0 && decimal_is_integer(&number)) ||
        (range == A_DIVISOR && number.sign > 0 &&
         number.digit_count <= DECIMAL_MOST_DIVISOR_DIGITS))
        put_json(out, key, buffer_slice(&digits));
}

/* Before 3.1, a bound is made exclusive by a flag beside it. */
static void add_bound(const struct node *schema, const char *inclusive, const char *exclusive,
                      struct buffer *out) {
    add_number(flag_in(schema, exclusive, false) ? exclusive : inclusive,
               node_member(schema, inclusive), ANY_NUMBER, out);
    add_number(exclusive, node_member(schema, exclusive), ANY_NUMBER, out);
}

/* Documents borrow patterns from their services' languages, some with PHP's or Ruby's slashes. */
static void add_pattern(const char *pattern, struct buffer *out) {
    if (!pattern || slice_starts_with(slice_of(pattern), SLICE("/^")))
        return;
    if (assertions_is_pattern(pattern))
        put_text(out, "pattern", pattern);
}

bool assertions_is_pattern(const char *text) {
    struct error ignored;
    pcre2_code *compiled = pattern_compile(slice_of(text), &ignored);
    bool compiles = compiled;
    pcre2_code_free(compiled);
    return compiles;
}

void assertions_add(const struct node *schema, struct buffer *out) {
    static const char *const counts[] = { "minLength",     "maxLength",    "minItems",
                                          "maxItems",      "minContains",  "maxContains",
                                          "minProperties", "maxProperties" };
    static const char *const notes[] = { "format", "contentEncoding", "contentMediaType" };
    unsigned types = types_of(schema);
    add_types(types, out);
    add_enum(schema, types, out);
    const struct node *constant = node_member(schema, "const");
    if (constant) {
        put_key(out, "const");
        add_typed(constant, types, out);
    }
    add_bound(schema, "minimum", "exclusiveMinimum", out);
    add_bound(schema, "maximum", "exclusiveMaximum", out);
    add_number("multipleOf", node_member(schema, "multipleOf"), A_DIVISOR, out);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        add_number(counts[i], node_member(schema, counts[i]), A_COUNT, out);
    add_pattern(text_in(schema, "pattern", NULL), out);
    if (flag_in(schema, "uniqueItems", false))
        put_bool(out, "uniqueItems", true);
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        put_unless_empty(out, notes[i], slice_of(text_in(schema, notes[i], "")));
}

bool assertions_add_sample(const struct node *schema, const struct node *value,
                           struct buffer *out) {
    size_t start = out->size;
    if (value && is_shallow(value, DEEPEST_VALUE))
        add_typed(value, types_of(schema), out);
    if (out->size - start > LONGEST_SAMPLE)
        out->size = start;
    return out->size > start;
}

void assertions_add_annotations(const struct node *schema, struct buffer *out) {
    scoped(buffer) struct buffer preset = { 0 };
    if (assertions_add_sample(schema, node_member(schema, "default"), &preset))
        put_json(out, "default", buffer_slice(&preset));
    const struct node *examples = list_in(schema, "examples");
    const struct node *example =
        examples->count ? examples->items[0] : node_member(schema, "example");
    scoped(buffer) struct buffer sample = { 0 };
    if (assertions_add_sample(schema, example, &sample)) {
        put_key(out, "examples");
        buffer_format(out, "[%s]", buffer_text(&sample));
    }
    if (flag_in(schema, "deprecated", false))
        put_bool(out, "deprecated", true);
}
