/* The front that serves people. */
#include "tests/support/desk.h"
#include "tests/support/raw_http.h"

static struct reply ask_as(const char *key, const char *method, const char *params) {
    return desk_ask(desk_admin_port(), key, method, params);
}

static struct reply ask(const char *method, const char *params) {
    return ask_as(gateway.admin_key, method, params);
}

static const char *approving(const char *id) {
    return format("{\"approval_id\":\"%s\",\"decision\":\"approve\"}", id);
}

Test(admin_port, an_approver_lists_a_request_with_its_diff_and_approves_it) {
    desk_start("");
    const char *id = desk_request("scribe", SCRIBE_ARGUMENTS);
    json_t *listed = at(ask("list_approvals", "{}").json, "result.approvals.0");
    cr_assert_str_eq(text_at(listed, "approval_id"), id);
    cr_assert_str_eq(text_at(listed, "arguments.name"), "a.txt");
    assert_contains(text_at(listed, "preview.changes.0.diff"), "-old\n+new\n");

    struct reply decided = ask("decide_approval", approving(id));
    cr_assert_str_eq(text_at(decided.json, "result.decided_by"), "admin", "%s", decided.body);
    struct run record = TOOLGATE("audit", "export", "--req-id", header_of(decided, "X-Request-Id"));
    cr_assert_str_eq(text_at(record.json, "entry"), "admin");
    assert_success(call("scribe", SCRIBE_ARGUMENTS));

    cr_assert_null(at(ask("list_approvals", "{}").json, "result.approvals.0"));
    const char *const ways[] = { "{\"all\":true}", format("{\"approval_id\":\"%s\"}", id) };
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        cr_assert_str_eq(text_at(ask("list_approvals", ways[i]).json, "result.approvals.0.state"),
                         "applied");
}

Test(admin_port, a_denial_carries_its_reason_and_for_ms_gives_a_grant) {
    desk_start("");
    ask("decide_approval",
        format("{\"approval_id\":\"%s\",\"decision\":\"deny\",\"reason\":\"caf\\u00e9\"}",
               desk_request("scribe", SCRIBE_ARGUMENTS)));
    assert_contains(assert_error(call("scribe", SCRIBE_ARGUMENTS), "ApprovalDenied"), "café");

    ask("decide_approval",
        format("{\"approval_id\":\"%s\",\"decision\":\"approve\",\"for_ms\":3600000}",
               desk_request("scribe", "{\"name\":\"b\",\"text\":\"\"}")));
    cr_assert_str_eq(text_at(ask("list_approvals", "{}").json, "result.grants.0.caller"), "agent");
    assert_success(call("scribe", "{\"name\":\"c\",\"text\":\"\"}"));
}

Test(admin_port, a_malformed_decision_decides_nothing) {
    const char *const cases[] = {
        "\"reason\":\"none given\"",
        "\"decision\":\"yes\"",
        "\"decision\":true",
        "\"decision\":\"deny\",\"for_ms\":5",
        "\"decision\":\"approve\",\"for_ms\":0",
        "\"decision\":\"approve\",\"for_ms\":\"8h\"",
        "\"decision\":\"approve\",\"for_ms\":2592000001",
        "\"decision\":\"approve\",\"for_ms\":9999999999999999999",
        "\"decision\":\"approve\",\"for\":5",
        "\"decision\":\"approve\",\"reason\":\"a\\u0000b\"",
        format("\"decision\":\"approve\",\"reason\":\"%s\"", repeated('r', 1025)),
    };
    desk_start("");
    const char *id = desk_request("scribe", SCRIBE_ARGUMENTS);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(ask("decide_approval", format("{\"approval_id\":\"%s\",%s}", id, cases[i])),
                     "InvalidRequest");
    assert_error(ask("decide_approval", "{\"decision\":\"approve\"}"), "InvalidRequest");
    assert_error(ask("decide_approval", approving(format("%s\\u0000x", id))), "InvalidRequest");
    assert_error(ask("list_approvals", "{\"all\":1}"), "InvalidRequest");
    cr_assert_str_eq(desk_state_of(id), "pending");
}

Test(admin_port, it_takes_a_key_with_the_scope_even_where_agents_need_none) {
    desk_start("auth: {mode: none}");
    const char *scopeless = CREATE_KEY("wide", "--scopes", "*");
    const char *id = desk_request("scribe", SCRIBE_ARGUMENTS);
    const char *const asked[][2] = { { "list_approvals", "{}" },
                                     { "decide_approval", approving(id) } };
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        cr_assert_eq(ask_as("", asked[i][0], asked[i][1]).status, 401);
        cr_assert_eq(ask_as("wrong", asked[i][0], asked[i][1]).status, 401);
        assert_contains(
            assert_error(ask_as(scopeless, asked[i][0], asked[i][1]), "PermissionDenied"),
            "admin:approve");
    }
    cr_assert_str_eq(desk_state_of(id), "pending");
}

Test(admin_port, the_key_that_asked_neither_approves_nor_sees_the_diff) {
    desk_start("");
    const char *both = CREATE_KEY("both", "--scopes", "*,admin:approve");
    const char *id = text_at(call_as(both, "scribe", SCRIBE_ARGUMENTS).json, "result.approval_id");
    assert_error(ask_as(both, "decide_approval", approving(id)), "PermissionDenied");
    struct reply list = ask_as(both, "list_approvals", "{}");
    assert_contains(list.body, id);
    assert_lacks(list.body, "-old");
    cr_assert_str_eq(desk_state_of(id), "pending");
}

Test(admin_port, each_port_refuses_the_methods_of_the_other_and_says_where_they_are) {
    desk_start("");
    const char *id = desk_request("scribe", SCRIBE_ARGUMENTS);
    assert_contains(
        assert_error(desk_ask(gateway.port, gateway.admin_key, "decide_approval", approving(id)),
                     "InvalidRequest"),
        "admin port");
    assert_contains(assert_error(desk_ask(gateway.port, gateway.admin_key, "list_approvals", "{}"),
                                 "InvalidRequest"),
                    "admin port");
    assert_contains(assert_error(ask("call_tool", "{\"tool\":\"scribe\"}"), "InvalidRequest"),
                    "agents' port");
    assert_contains(assert_error(ask("list_tools", "{}"), "InvalidRequest"), "agents' port");
    cr_assert_str_eq(desk_state_of(id), "pending");
}

Test(admin_port, it_has_health_and_no_mcp_and_refuses_a_foreign_origin) {
    desk_start("");
    unsigned port = desk_admin_port();
    cr_assert_eq(HTTP(.port = port, .path = "/health", .key = "").status, 200);
    cr_assert_eq(HTTP(.port = port, .path = "/mcp", .body = "{}").status, 404);
    cr_assert_eq(HTTP(.port = port, .path = "/rpc").status, 405);
    const char *const paths[] = { "/rpc", "/nowhere" };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        cr_assert_eq(HTTP(.port = port, .path = paths[i], .key = gateway.admin_key, .body = "{}",
                          .headers = { "Origin: https://elsewhere.invalid" })
                         .status,
                     403);
}

Test(admin_port, the_deepest_arguments_and_output_do_not_break_a_list) {
    const char *deep = format("{\"a\":%s%s}", repeated('[', 127), repeated(']', 127));
    declare_deed("deep", "cat", "");
    desk_start("");
    const char *id =
        text_at(TOOLGATE("tool", "test", "deep", "--params", deep, "--json").json, "approval_id");
    json_t *listed = at(ask("list_approvals", "{}").json, "result.approvals.0");
    cr_assert(json_equal(at(listed, "arguments"), parse_json(deep)));
    cr_assert(json_equal(at(listed, "preview.output"), parse_json(deep)));
    cr_assert_eq(TOOLGATE("approval", "show", id, "--all").status, 0);
}
