#include "tests/support/appending.h"

Test(grant, it_lets_one_caller_use_one_tool_until_it_is_revoked) {
    declare_append("");
    declare_echo("echo", "dangerous: true");
    gateway_start("");
    const char *id = ask(HELLO);
    cr_assert_eq(TOOLGATE("approval", "approve", id, "--for", "31d").status, 1);
    cr_assert_eq(TOOLGATE("approval", "approve", id, "--for", "8h").status, 0);
    assert_success(call("append", HELLO));
    kill_and_restart();
    struct reply under_grant = call("append", "{\"line\":\"more\"}");
    assert_success(under_grant);
    assert_contains(TOOLGATE("audit", "export").out, format("under the grant %s", id));
    cr_assert_eq(
        TOOLGATE("approval", "undo", text_at(under_grant.json, "result.approval_id")).status, 0);
    assert_pending(call_as(gateway.admin_key, "append", HELLO));
    assert_pending(call("echo", "{}"));

    cr_assert_eq(TOOLGATE("approval", "revoke", id).status, 0);
    ask(HELLO);
    assert_log("hello\n");
}

Test(grant, what_it_approved_but_is_still_unused_ends_with_it) {
    declare_append(second_hook("test -e go", ""));
    gateway_start("");
    const char *id = ask("{\"line\":\"a\"}");
    cr_assert_eq(TOOLGATE("approval", "approve", id, "--for", "8h").status, 0);
    assert_error(call("append", HELLO), "GuardrailDenied");
    cr_assert_eq(TOOLGATE("approval", "revoke", id).status, 0);
    site_write("judge/go", "");
    ask(HELLO);
    assert_log("");
}

Test(grant, it_lapses_and_does_not_cover_a_changed_tool) {
    declare_append("");
    gateway_start("");
    cr_assert_eq(TOOLGATE("approval", "approve", ask("{\"line\":\"a\"}"), "--for", "1s").status, 0);
    EVENTUALLY(!store_sql("SELECT id FROM grants WHERE kind = 'grant'")[0]);
    cr_assert_eq(TOOLGATE("approval", "approve", ask("{\"line\":\"b\"}"), "--for", "8h").status, 0);
    declare_append("timeout_ms: 9999");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    ask(HELLO);
    assert_log("");
}
