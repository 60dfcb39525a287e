/* Argument checking inside the confined worker, as a caller meets it. */
#include "tests/support/site.h"

static void serve_cat(const char *parameters) {
    site_declare("t", format("endpoint: {command: [cat]}\nparameters:\n%s", parameters));
    gateway_start("");
}

Test(arguments, the_tool_gets_the_callers_bytes_and_the_defaults) {
    serve_cat("  properties: {id: {maximum: 9007199254740993}, price: {default: 19.99}}\n");

    assert_contains(call("t", "{\"id\":9007199254740993}").body,
                    "{\"id\":9007199254740993,\"price\":19.99}");
    assert_error(call("t", "{\"id\":9007199254740994}"), "InvalidArguments");
}

Test(arguments, a_catastrophic_pattern_costs_one_call_and_not_the_worker) {
    serve_cat("  properties: {text: {not: {pattern: '^(a+)+$'}}}\n");
    pid_t worker = gateway_worker("exec");

    struct reply reply = call("t", "{\"text\":\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!\"}");
    assert_contains(assert_error(reply, "InvalidArguments"), "takes too long to check");
    cr_assert_str_eq(text_at(reply.json, "error.data.errors.0.path"), "$.text");
    assert_success(call("t", "{\"text\":\"b\"}"));
    cr_assert_eq(gateway_worker("exec"), worker);
}

Test(arguments, the_longest_chain_of_references_fits_the_workers_stack) {
    scoped(buffer) struct buffer chain = { 0 };
    for (int i = 0; i < 1000; i++)
        buffer_format(&chain, "    d%d: {anyOf: [{$ref: '#/$defs/d%d'}]}\n", i, i + 1);
    serve_cat(
        format("  properties: {a: {$ref: '#/$defs/d0'}}\n  $defs:\n%s    d1000: {type: string}\n",
               buffer_text(&chain)));

    assert_success(call("t", "{\"a\":\"b\"}"));
    assert_contains(assert_error(call("t", "{\"a\":1}"), "InvalidArguments"),
                    "$.a: expected a string");
}

Test(arguments, a_misspelt_restriction_is_a_fault_on_its_line) {
    site_write("tools/t.yaml", "name: t\ndescription: Copies.\nendpoint: {command: [cat]}\n"
                               "parameters:\n  properties:\n    text:\n      maxlength: 3\n");
    site_configure("");

    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "t.yaml:7: ");
    assert_contains(run.err, "did you mean 'maxLength'?");
}

Test(arguments, a_call_is_refused_rather_than_run_without_its_defaults) {
    serve_cat(format("  properties: {rows: {items: {properties: {a: {default: x%02000d}}}}}\n", 0));
    scoped(buffer) struct buffer rows = { 0 };
    for (int i = 0; i < 10000; i++)
        buffer_add_text(&rows, "{},");

    assert_contains(
        assert_error(call("t", format("{\"rows\":[%s{}]}", buffer_text(&rows))), "TooLarge"),
        "defaults");
}

Test(arguments, a_default_that_could_never_be_filled_is_a_fault_on_its_line) {
    site_write("tools/t.yaml", "name: t\nendpoint: {command: [cat]}\nparameters:\n  properties:\n"
                               "    careful: {type: boolean, default: yes}\n"
                               "    limit: {type: integer, maximum: 5, default: 10}\n"
                               "    note: {type: string, default: null}\n");
    site_configure("");

    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "t.yaml:5: default: this property's schema refuses \"yes\"");
    assert_contains(run.err, "t.yaml:6: default: ");
    assert_lacks(run.err, "t.yaml:7");
}
