/* What a caller is told about its arguments, and an operator about a schema. */
#include "tests/unit/schema_support.h"

#define SHAPES                                                                                     \
    "{'oneOf': ["                                                                                  \
    "{'properties': {'kind': {'const': 'circle'}, 'radius': {'type': 'number'}}, 'required': "     \
    "['kind', 'radius']},"                                                                         \
    "{'properties': {'kind': {'const': 'box'}, 'side': {'type': 'number'}}, 'required': ['kind', " \
    "'side']}]}"
#define DRAFT_07 "'$schema': 'http://json-schema.org/draft-07/schema#'"

static void expect_errors(const char *schema, const char *value, const char *expected) {
    const char *errors = errors_for(schema, value);
    cr_expect_str_eq(requoted(errors), requoted(expected), "got: %s", errors);
}

static const char *faults_of(const char *json) {
    scoped(buffer) struct buffer faults = { 0 };
    scoped(schema) struct schema *schema = schema_compile(quoted(json), "/p", &faults);
    cr_assert_eq(schema == NULL, faults.size > 0);
    return fault_lines(&faults);
}

Test(schema_errors, each_error_has_a_path_what_was_expected_and_what_came) {
    expect_errors(
        "{'required': ['name'], 'properties': {"
        "  'items': {'items': {'required': ['id'], 'properties': {'id': {'type': 'integer'}}}},"
        "  'a.b c': {'maximum': 5}, 'mode': {'type': 'string', 'enum': ['fast', 'safe', 'off']}}}",
        "{'items': [{'id': '7'}, {}], 'a.b c': 5.5, 'mode': 1}",
        "$.name: required property 'name' is missing\n"
        "$.items[0].id: expected an integer, got the string '7'\n"
        "$.items[1].id: required property 'id' is missing\n"
        "$['a.b c']: expected at most 5, got 5.5\n"
        "$.mode: expected 'fast', 'safe' or 'off', got 1");
}

Test(schema_errors, every_keyword_says_what_it_wants) {
    static const char *const cases[][3] = {
        { "false", "1", "$: no value is allowed here" },
        { "{'minLength': 3}", "'é'", "$: expected a length of at least 3, got 1" },
        { "{'pattern': '^a'}", "'b'",
          "$: expected a match for the pattern '^a', got the string 'b'" },
        { "{'maxItems': 1}", "[1, 2]", "$: expected at most 1 item(s), got 2" },
        { "{'prefixItems': [true], 'items': false}", "[1, 2]",
          "$[1]: the array may not have this item; remove it" },
        { "{'contains': {'const': 1}}", "[2]", "$: expected an item matching {'const': 1}, got 0" },
        { "{'contains': true, 'maxContains': 1}", "[1, 2]",
          "$: expected at most 1 item(s) matching true, got 2" },
        { "{'not': {'const': 1}}", "1",
          "$: expected a value that does not match {'const': 1}, got 1" },
        { "{'dependentRequired': {'a': ['b']}}", "{'a': 1}",
          "$.b: required property 'b' is missing; it goes with 'a'" },
        { "{'propertyNames': {'maxLength': 1}}", "{'ab': 1}",
          "$.ab: the property's name is refused: expected a length of at most 1, got 2" },
        { "{'oneOf': [{'minimum': 0}, {'maximum': 9}]}", "1",
          "$: expected exactly one alternative to match, but these both do: {'minimum': 0} and "
          "{'maximum': 9}" },
        { "{'allOf': [{'type': 'null'}, {'type': 'null'}]}", "[]",
          "$: expected null, got an array" },
        { "{'$ref': 'https://json-schema.org/draft/2020-12/schema'}", "{'not': {'minimum': []}}",
          "$.not.minimum: expected a number, got an array" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_errors(cases[i][0], cases[i][1], cases[i][2]);
}

Test(schema_errors, an_unknown_property_gets_a_hint_or_the_known_names) {
    expect_errors("{'properties': {'keyword': true, 'limit': true}, 'additionalProperties': false}",
                  "{'keywrod': 1, 'colour': 2}",
                  "$.keywrod: unknown property 'keywrod'; did you mean 'keyword'?\n"
                  "$.colour: unknown property 'colour'; remove it, or use 'keyword' or 'limit'");
}

Test(schema_errors, the_branch_that_was_meant_is_the_one_explained) {
    expect_errors(SHAPES, "{'kind': 'box', 'side': true}", "$.side: expected a number, got true");
    expect_errors(SHAPES, "{'kind': 'box', 'radius': 1}",
                  "$.side: required property 'side' is missing");
    expect_errors("{'anyOf': [{'type': 'null'}, {'type': 'string', 'minLength': 2}]}", "'a'",
                  "$: expected a length of at least 2, got 1");
    expect_errors("{'anyOf': [{'minimum': 9, 'multipleOf': 2}, {'maximum': 0}]}", "1",
                  "$: expected at most 0, got 1 (in the closest of 2 alternatives)");
}

Test(schema_errors, branches_that_disagree_about_one_place_are_all_offered) {
    expect_errors(SHAPES, "{'kind': 'ball'}",
                  "$.kind: expected 'circle' or 'box', got the string 'ball'");
    expect_errors("{'anyOf': [{'anyOf': [{'const': 1}, {'const': 2}]}, {'type': 'null'}]}", "3",
                  "$: expected 1, null or 2, got 3");
    expect_errors("{'anyOf': [{'required': ['id']}, {'required': ['url']}]}", "{}",
                  "$.id: required property 'id' is missing; or give 'url' instead");
}

Test(schema_errors, long_values_names_and_lists_are_cut_short) {
    const char *word = repeated("é", "", 100000);
    const char *schema =
        format("{'additionalProperties': {'enum': [%s]}}", repeated("#", ",", 5000));
    const char *errors = errors_for(schema, format("{'%s': '%s'}", word, word));

    cr_assert_lt(strlen(errors), 1500);
    assert_contains(errors, "expected 0, 1, 2, ");
    assert_contains(errors, " more, got the string \"éé");
}

Test(schema_errors, many_errors_are_bounded_and_summed_up) {
    scoped(schema) struct schema *schema = compiled("{'items': {'type': 'null'}}");
    scoped(buffer) struct buffer errors = { 0 };
    struct error err;
    cr_assert_not(
        schema_check(schema, quoted(format("[%s]", repeated("#", ",", 9999))), &errors, &err));
    cr_assert_str_eq(err.message, "$[0]: expected null, got 0; $[1]: expected null, got 1; $[2]: "
                                  "expected null, got 2; and 17 more");

    const char *opening = repeated(format("{'%s':", repeated("\\u0001", "", 70)), "", 100);
    const char *deep = format("%s[%s]%s", opening, repeated("#", ",", 30), repeated("}", "", 100));
    assert_contains(
        errors_for("{'additionalProperties': {'$ref': '#'}, 'items': {'const': null}}", deep),
        "...: expected null");
}

Test(schema_faults, all_are_reported_at_once_with_pointer_and_cure) {
    const char *faults = faults_of("{'requird': ['a'], 'properties': {"
                                   "  'a': {'type': 'strnig', 'required': true},"
                                   "  'b/~': {'pattern': '(', 'maxlength': 3},"
                                   "  'c': {'$ref': '#/$defs/gone'}, 'd': 'string'}}");

    assert_contains(faults, "/p/requird: unknown keyword \"requird\"; did you mean 'required'?");
    assert_contains(faults, "/p/properties/a/type: type: expected string, number,");
    assert_contains(faults, "got \"strnig\"; did you mean 'string'?");
    assert_contains(faults, "/p/properties/a/required: required: expected a list of property "
                            "names, got true; name the required properties beside");
    assert_contains(
        faults, "/p/properties/b~1~0/pattern: \"(\" is not a regular expression: missing closing");
    assert_contains(
        faults,
        "/p/properties/b~1~0/maxlength: unknown keyword \"maxlength\"; did you mean 'maxLength'?");
    assert_contains(faults, "/p/properties/c/$ref: there is no schema at \"#/$defs/gone\"");
    assert_contains(faults, "got \"string\"; did you mean {type: \"string\"}?");
}

Test(schema_faults, each_kind_of_mistake_is_refused) {
    static const char *const cases[][2] = {
        { "[]", "/p: expected a schema" },
        { "{'type': 'int'}", "did you mean 'integer'?" },
        { "{'type': ['string', null]}", "put null in quotes" },
        { "{'required': ['a', 'a']}", "/p/required/1: required: expected a name that is not yet" },
        { "{'minLength': -1}", "a whole number" },
        { "{'multipleOf': 0}", "a number above 0" },
        { "{'multipleOf': 0.1234567890123456789}", "18 significant digits" },
        { "{'anyOf': []}", "one or more schemas" },
        { "{'items': [true]}", "prefixItems" },
        { "{'additionalItems': false}", "would be ignored in 2020-12" },
        { "{" DRAFT_07 ", 'unevaluatedProperties': false}", "would be ignored in draft-07" },
        { "{'$recursiveRef': '#'}", "would be ignored" },
        { "{'patternProperties': {'[': true}}", "/p/patternProperties/[: \"[\" is not a regular" },
        { "{'additionalProperty': false}", "did you mean 'additionalProperties'?" },
        { "{'min_items': 1}", "did you mean 'minItems'?" },
        { "{'exclusiveMin': 1}", "did you mean 'exclusiveMinimum'?" },
        { "{'ref': '#'}", "did you mean '$ref'?" },
        { "{'$ref': 'https://example.com/a.json'}", "nothing is fetched; inline it" },
        { "{'$ref': 'a.json#/b'}", "nothing is fetched; inline it" },
        { "{'$ref': '#nowhere'}", "there is no schema at" },
        { "{'allOf': [{'$ref': '#'}]}", "/p/allOf/0/$ref: this leads back to itself" },
        { "{'$anchor': 'a', 'not': {'$anchor': 'a'}}", "already names another" },
        { "{'not': {'$id': 'a'}, 'if': {'$id': 'a'}}", "already names another" },
        { "{'$schema': 'http://json-schema.org/draft-04/schema#'}",
          "is not supported; use https://json-schema.org/draft/2020-12/schema (the default) or "
          "http://json-schema.org/draft-07/schema#" },
        { "{'properties': {'a': {'pattern': '^(a+)+$', 'default': "
          "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'}}}",
          "defaults takes too long" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(faults_of(cases[i][0]), cases[i][1]);
    assert_contains(faults_of(format("{'$id': '%s'}", repeated("a", "", 2000))), "shorten it");
}

Test(schema_faults, other_unknown_keywords_only_annotate) {
    static const char *const names[] = {
        "x-foo",
        "x-type",
        "example",
        "nullable",
        "id",
        "name",
        "note",
        "comment",
        "discriminator",
        "enumNames",
        "optional",
        "propertyOrder",
        "externalDocs",
        "xml",
        "markdownDescription",
        "errorMessage",
        "deprecationMessage",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_str_empty(faults_of(format("{'%s': {'type': 'nonsense'}}", names[i])), "%s",
                            names[i]);
}

Test(schema_faults, a_dialect_may_be_spelt_in_the_usual_ways) {
    static const char *const ends[] = { "", "#" }, *const schemes[] = { "http", "https" };
    for (size_t i = 0; i < 4; i++) {
        const char *start = format("{'$schema': '%s://json-schema.org", schemes[i / 2]);
        cr_assert_not(
            accepts(format("%s/draft-07/schema%s', 'items': [false]}", start, ends[i % 2]), "[1]"));
        cr_assert_not(accepts(
            format("%s/draft/2020-12/schema%s', 'prefixItems': [false]}", start, ends[i % 2]),
            "[1]"));
    }
}
