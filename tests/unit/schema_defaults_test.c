#include "tests/support/random.h"
#include "tests/unit/schema_support.h"

#define HAS_N "{'properties': {'n': {'default': 1.50}}}"

/* NULL if nothing was filled. */
static const char *filled(const char *schema_json, const char *value) {
    scoped(schema) struct schema *schema = compiled(schema_json);
    scoped(buffer) struct buffer out = { 0 };
    bool changed = schema_fill(schema, quoted(value), &out) == SCHEMA_FILLED;
    cr_assert_eq(changed, out.size > 0);
    return changed ? scanned(format("%s", buffer_text(&out))).data : NULL;
}

static void expect_filled(const char *schema, const char *value, const char *expected) {
    const char *result = filled(schema, value);
    cr_expect(result && strcmp(result, requoted(expected)) == 0, "%s became %s", value,
              result ? result : "nothing");
}

Test(schema_defaults, are_spliced_in_and_every_other_byte_is_kept) {
    expect_filled(HAS_N, "{}", "{'n':1.50}");
    expect_filled(HAS_N, "{ 'z' : 1E2 ,\n'\\u0061': [ '}', { } ] }",
                  "{ 'z' : 1E2 ,\n'\\u0061': [ '}', { } ],'n':1.50 }");
}

Test(schema_defaults, leave_alone_what_was_given) {
    cr_assert_null(filled(HAS_N, "{'n': null}"));
    cr_assert_null(filled(HAS_N, "{'\\u006e': 0}"));
    cr_assert_null(filled(HAS_N, "[{}]"));
}

Test(schema_defaults, are_filled_at_any_depth_that_exists) {
    const char *schema = "{'properties': {'a': " HAS_N ", 'b': " HAS_N
                         ", 'list': {'prefixItems': [true], 'items': " HAS_N
                         "}}, 'additionalProperties': " HAS_N "}";
    expect_filled(schema, "{'a': {}, 'list': [{}, {}, 3, {'n': 0}], 'other': {}}",
                  "{'a': {'n':1.50}, 'list': [{}, {'n':1.50}, 3, {'n': 0}], 'other': {'n':1.50}}");
}

Test(schema_defaults, are_found_through_ref_and_all_of_and_added_once) {
    expect_filled(
        "{'allOf': [{'$ref': '#/$defs/base'}, " HAS_N ", " HAS_N "], '$defs': {"
        "  'base': {'properties': {'size': {'$ref': '#/$defs/size'}}}, 'size': {'default': 9}}}",
        "{}", "{'n':1.50,'size':9}");
}

Test(schema_defaults, are_not_taken_from_a_branch_that_may_not_apply) {
    cr_assert_null(filled("{'anyOf': [" HAS_N "], 'if': " HAS_N ", 'then': " HAS_N "}", "{}"));
}

Test(schema_defaults, one_that_its_schema_refuses_is_not_filled) {
    cr_assert_null(filled("{'properties': {'a': {'type': 'string', 'default': null}}}", "{}"));
    cr_assert_null(filled("{'allOf': [" HAS_N ", {'properties': {'n': {'minimum': 2}}}]}", "{}"));
    expect_filled("{'properties': {'a': {'type': ['string', 'null'], 'default': null}}}", "{}",
                  "{'a':null}");
}

Test(schema_defaults, a_default_gains_its_own_defaults_but_never_itself) {
    expect_filled("{'properties': {'a': {'default': {}, 'allOf': [" HAS_N "]}}}", "{}",
                  "{'a':{'n':1.50}}");
    expect_filled("{'properties': {'next': {'$ref': '#', 'default': {}}}}", "{}", "{'next':{}}");
}

Test(schema_defaults, that_would_swell_a_value_without_bound_are_refused) {
    scoped(schema) struct schema *schema = compiled(
        format("{'items': {'properties': {'a': {'default': '%s'}}}}", repeated("x", "", KiB(64))));
    scoped(buffer) struct buffer out = { 0 };

    cr_assert_eq(schema_fill(schema, quoted(format("[%s]", repeated("{}", ",", 100000))), &out),
                 SCHEMA_TOO_MUCH_TO_FILL);
    cr_assert_eq(out.size, 0);
}

static json_t *random_tree(uint64_t *seed, unsigned depth) {
    uint32_t kind = random_below(seed, depth < 4 ? 4 : 1);
    json_t *tree = kind == 0 ? json_string("]}") : kind == 1 ? json_array() : json_object();
    for (size_t count = kind ? random_below(seed, 4) : 0; count > 0; count--) {
        json_t *child = random_tree(seed, depth + 1);
        if (kind == 1)
            json_array_append_new(tree, child);
        else
            json_object_set_new(tree, (char[]){ (char)('l' + random_below(seed, 4)), '\0' }, child);
    }
    return tree;
}

static void give_each_object_an_n(json_t *tree) {
    for (size_t i = 0; i < json_array_size(tree); i++)
        give_each_object_an_n(json_array_get(tree, i));
    for (void *it = json_object_iter(tree); it; it = json_object_iter_next(tree, it))
        give_each_object_an_n(json_object_iter_value(it));
    if (json_is_object(tree) && !json_object_get(tree, "n"))
        json_object_set_new(tree, "n", json_null());
}

Test(schema_defaults, splicing_agrees_with_editing_a_tree) {
    const char *schema = "{'properties': {'n': {'default': null, '$ref': '#'}}, 'items': {'$ref': "
                         "'#'}, 'additionalProperties': {'$ref': '#'}}";
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        json_auto_t *tree = random_tree(&seed, 0);
        scoped(memory) char *text = json_dumps(tree, JSON_ENCODE_ANY | JSON_INDENT(round % 3));
        const char *result = filled(schema, text);
        json_auto_t *spliced = json_loads(result ? result : text, JSON_DECODE_ANY, NULL);
        give_each_object_an_n(tree);
        cr_assert(json_equal(tree, spliced), "%s", text);
    }
}
