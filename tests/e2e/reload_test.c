#include "tests/support/scene.h"

#include <signal.h>

static void declare_greeting(const char *word) {
    site_declare("greet", format("endpoint: {type: local, command: [printf, %s]}", word));
}

static bool greets_with(const char *word) {
    return strcmp(text_at(call("greet", "{}").json, "result.data"), word) == 0;
}

Test(reload, the_command_returns_once_the_new_tools_serve) {
    declare_greeting("one");
    declare_echo("old", "");
    gateway_start("");
    declare_greeting("two");
    declare_echo("new", "");
    remove(in_site("tools/old.yaml"));

    cr_assert_eq(TOOLGATE("reload").status, 0);
    cr_assert(greets_with("two"));
    cr_assert_str_eq(tools_listed_for(NULL), "greet new ");
    assert_error(call("old", "{}"), "UnknownTool");
}

Test(reload, a_hangup_reads_the_files_again) {
    declare_greeting("one");
    gateway_start("");
    declare_greeting("two");
    kill(gateway.pid, SIGHUP);
    EVENTUALLY(greets_with("two"));
}

Test(reload, the_timer_takes_a_change_and_later_its_repair) {
    declare_greeting("one");
    gateway_start("tool: {register_refresh_interval: 0.05}");
    declare_greeting("two");
    EVENTUALLY(greets_with("two"));

    site_write("tools/greet.yaml", "name: [");
    EVENTUALLY(json_array_size(at(gateway_status(), "faults")) > 0);
    cr_assert(greets_with("two"));
    declare_greeting("three");
    EVENTUALLY(greets_with("three"));
    cr_assert_eq(json_array_size(at(gateway_status(), "faults")), 0);
}

Test(reload, a_broken_file_leaves_the_last_good_tools_serving_and_shows_in_status) {
    declare_greeting("one");
    gateway_start("");
    declare_greeting("two");
    declare_echo("typo", "timeout_mss: 5");
    declare_echo("schema", "parameters:\n  properties:\n    a: {type: strnig}");

    struct run run = TOOLGATE("reload");
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "typo.yaml:4: ");
    assert_contains(run.err, "schema.yaml:6: ");
    cr_assert(greets_with("one"));
    assert_contains(TOOLGATE("status").out, "typo.yaml:4: ");
    cr_assert_eq(HTTP(.path = "/health").status, 200);
}

Test(reload, a_call_keeps_the_generation_that_admitted_it_running_or_queued) {
    declare_held("held", "max_concurrent_tasks: 1");
    gateway_start("");
    struct pending_call *running = held_call_begin(NULL, "held", "a");
    struct pending_call *queued = call_begin(NULL, "held", "{\"id\":\"b\"}");
    EVENTUALLY(json_integer_value(at(gateway_status(), "calls_in_flight")) == 2);

    remove(in_site("tools/held.yaml"));
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_error(call("held", "{}"), "UnknownTool");
    held_calls_let_go();
    assert_contains(json_string_value(assert_success(call_wait(running))), "begun-a");
    assert_contains(json_string_value(assert_success(call_wait(queued))), "begun-b");
}

Test(reload, no_call_is_dropped_by_a_storm_of_them) {
    declare_echo("echo", "");
    gateway_start("");
    for (int round = 0; round < 30; round++) {
        struct pending_call *pending[6];
        for (size_t i = 0; i < COUNT_OF(pending); i++) {
            pending[i] = call_begin(NULL, "echo", format("{\"n\":%zu}", i));
            kill(gateway.pid, SIGHUP);
        }
        for (size_t i = 0; i < COUNT_OF(pending); i++)
            cr_assert_eq(json_integer_value(at(assert_success(call_wait(pending[i])), "n")), i);
    }
    cr_assert_gt(json_integer_value(at(gateway_status(), "generation")), 2);
}

Test(reload, what_needs_a_restart_is_left_alone_and_said) {
    declare_echo("echo", "");
    gateway_start("");
    site_configure("port: 1\nstate_dir: ../state\nrate_limit: {qps: 0.01, burst: 1}");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_contains(text_at(gateway_status(), "warnings.0"),
                    "`port` takes effect at the next start");
    assert_success(call("echo", "{}"));
    assert_error(call("echo", "{}"), "RateLimited");
}

Test(reload, cannot_drop_authentication_while_the_old_address_still_listens) {
    gateway_start("host: 127.0.0.1");
    site_configure("host: 127.0.0.2\nauth: {mode: none}");
    assert_contains(TOOLGATE("reload").err, "needs a restart");
    cr_assert_eq(call_as("", "echo", "{}").status, 401);
}

Test(reload, opens_the_log_file_again) {
    gateway_start("log: {file: ../own.log}");
    cr_assert_eq(rename(in_site("own.log"), in_site("rotated.log")), 0);
    cr_assert_eq(TOOLGATE("reload").status, 0);
    EVENTUALLY(strstr(site_read("own.log"), "reloaded"));
    assert_contains(site_read("rotated.log"), "serving");
}

Test(registry, names_that_mcp_would_confuse_are_refused) {
    declare_echo("a.b", "");
    declare_echo("a__b", "");
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "would see both");
}

Test(registry, long_names_that_differ_at_the_end_get_short_distinct_aliases) {
    const char *stem = format("team.%090d", 0);
    declare_echo(format("%sa", stem), "");
    declare_echo(format("%sb", stem), "");
    gateway_start("");
    json_t *tools = at(TOOLGATE("tool", "list", "--json").json, "tools");
    cr_assert_eq(strlen(text_at(tools, "0.alias")), 64);
    cr_assert_str_neq(text_at(tools, "0.alias"), text_at(tools, "1.alias"));
    cr_assert_str_eq(text_at(call(text_at(tools, "1.alias"), "{}").json, "result.tool"),
                     format("%sb", stem));
}

Test(registry, a_disabled_tool_is_offline_and_unlisted) {
    declare_echo("off", "enabled: false");
    gateway_start("");
    assert_contains(assert_error(call("off", "{}"), "ToolOffline"), "disabled");
    cr_assert_str_eq(tools_listed_for(NULL), "");
    cr_assert_str_eq(HTTP(.path = "/health").body, "{\"status\":\"ok\",\"tools\":0}");
}

Test(registry, a_list_longer_than_any_window_arrives_whole) {
    enum {
        TOOLS = 300
    };
    for (int i = 0; i < TOOLS; i++)
        declare_echo(format("t%03d", i), format("parameters: {description: a%02000d}", i));
    gateway_start("");
    cr_assert_eq(strlen(tools_listed_for(NULL)), TOOLS * strlen("t000 "));
}
