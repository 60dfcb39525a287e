#include "tests/support/appending.h"
#include "tests/support/wire.h"

Test(approval, pending_requests_are_bounded_for_each_caller_and_in_all) {
    declare_append("");
    gateway_start("approval: {max_pending_per_caller: 2, max_pending: 3}");
    const char *id = ask("{\"line\":\"a\"}");
    ask("{\"line\":\"b\"}");
    assert_contains(assert_error(call("append", HELLO), "Overloaded"), "this caller");
    assert_pending(call_as(gateway.admin_key, "append", HELLO));
    assert_contains(
        assert_error(call_as(gateway.admin_key, "append", "{\"line\":\"a\"}"), "Overloaded"),
        "3 calls");
    cr_assert_eq(TOOLGATE("approval", "deny", id).status, 0);
    ask(HELLO);
}

Test(approval, staged_files_are_bounded) {
    site_write("data/log", "");
    site_declare("append", "dangerous: true\n"
                           "endpoint: {command: [sh, -c, 'head -c 600000 /dev/urandom >big']}\n"
                           "sandbox: {write: [$SITE/data], cwd: $SITE/data}");
    gateway_start("approval: {max_staged_bytes: 1MiB}");
    ask("{\"n\":1}");
    assert_error(call("append", "{\"n\":2}"), "TooLarge");
    cr_assert_eq(pending_count(), 1);
}

Test(approval, a_dry_run_that_writes_without_end_is_stopped) {
    site_write("data/log", "");
    site_declare("append",
                 "dangerous: true\ntimeout_ms: 100000\n"
                 "endpoint: {command: [sh, -c, 'head -c 400M /dev/zero >big; sleep 100']}\n"
                 "sandbox: {write: [$SITE/data], cwd: $SITE/data}");
    gateway_start("approval: {max_staged_bytes: 1MiB}");
    assert_contains(assert_error(call("append", "{}"), "TooLarge"), "was stopped");
    EVENTUALLY(!RUN("ls", in_site("state/staged")).out[0]);
}

static void declare_talkative(size_t bytes, const char *yaml) {
    site_declare("append", format("dangerous: true\nmax_result_bytes: 8MiB\n"
                                  "endpoint: {command: [perl, -e, 'print \"a\" x %zu']}\n%s",
                                  bytes, yaml));
}

Test(approval, repeats_cannot_make_the_gateway_hold_large_previews_without_bound) {
    declare_talkative(8000000, hook_that_waits());
    gateway_start("");
    struct pending_call *repeats[10];
    for (size_t i = 0; i < COUNT_OF(repeats); i++)
        repeats[i] = call_begin(NULL, "append", "{}");
    EVENTUALLY(strstr(gateway_log(), "too many large previews"));
    site_write("judge/go", "");
    for (size_t i = 0; i < COUNT_OF(repeats); i++)
        call_wait(repeats[i]);
    ask("{}");
}

Test(approval, a_previews_output_counts_as_staged) {
    declare_talkative(700000, "");
    gateway_start("approval: {max_staged_bytes: 1MiB}");
    assert_contains(assert_error(call("append", "{}"), "TooLarge"), "max_staged_bytes");
    cr_assert_eq(pending_count(), 0);
}

Test(approval, dry_runs_under_way_are_bounded) {
    site_declare(
        "slow", "endpoint: {command: [sleep, '100']}\nmax_concurrent_tasks: 1\ntimeout_ms: 100000");
    gateway_start("");
    scoped(wire) struct wire client = wire_as_administrator();
    for (uint64_t id = 1; id <= 65; id++)
        WIRE_SEND(&client, MSG_OPEN, id,
                  .open = { .entry = ENTRY_CLI, .flags = OPEN_DRY_RUN, .name = "slow" });
    assert_contains(wire_await(&client, MSG_ANSWER).answer.outcome.message, "too many dry runs");
}

Test(approval, the_oldest_settled_ones_are_forgotten_with_their_files) {
    declare_echo("append", "dangerous: true\npreview: {command: ['true']}");
    gateway_start("approval: {expires_ms: 1}");
    for (int n = 0; n < 1010; n += 10) {
        struct pending_call *calls[10];
        for (int i = 0; i < 10; i++)
            calls[i] = call_begin(NULL, "append", format("{\"n\":%d}", n + i));
        for (int i = 0; i < 10; i++)
            assert_lacks(call_wait(calls[i]).body, "Overloaded");
    }
    EVENTUALLY(!strcmp(store_sql("SELECT count(*) FROM grants WHERE kind = 'approval'"), "1000\n"));
    EVENTUALLY(
        !strcmp(RUN("sh", "-c", "ls \"$0\" | wc -l", in_site("state/staged")).out, "1000\n"));
}
