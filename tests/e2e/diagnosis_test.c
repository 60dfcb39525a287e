/* What a caller is told of a failure, and how the operator finds out the rest. */
#include "tests/support/mcp_steps.h"
#include "tests/support/shell.h"

#define PYTHON_TRACE                                                                               \
    "Traceback (most recent call last):\\n  File \\\"/srv/app.py\\\", line 3, in f\\n    g()\\n"   \
    "KeyError: 1"

static void assert_told_only(struct reply reply, const char *told, const char *hidden) {
    assert_contains(reply.body, told);
    assert_lacks(reply.body, hidden);
    EVENTUALLY(strstr(gateway_log(), hidden));
}

Test(diagnosis, a_commands_trace_and_its_sandboxs_trouble_are_for_the_log_alone) {
    site_script("tools/a.py", "#!/usr/bin/python3\nraise ValueError('no such city')\n");
    site_write("tools/a.js", "try { require('fs').readFileSync('/none') }\n"
                             "catch (error) { console.error(error); process.exit(1) }\n");
    site_script("tools/a.sh", "#!/bin/sh\nno_such_program\n");
    site_declare("python", "endpoint: {command: ./a.py}");
    site_declare("node", "endpoint: {command: [node, a.js]}");
    site_declare("shell", "endpoint: {command: ./a.sh}");
    site_declare("absent", "endpoint: {command: cat}\nsandbox: {read: [$SITE/not/there]}");
    site_declare("table", "endpoint: {command: [sh, -c, 'echo pin; echo x$((6*7))x; exit 1'], "
                          "output: csv}\nmask: [pin]");
    gateway_start("");
    assert_error(call("table", "{}"), "ToolFailed");
    assert_told_only(call("python", "{}"), "ValueError: no such city", "a.py");
    assert_told_only(call("node", "{}"), "ENOENT: no such file", "a.js");
    assert_told_only(call("shell", "{}"), "no_such_program: not found", in_site("tools/a.sh"));
    assert_told_only(call("absent", "{}"), "ToolOffline", "not/there");
    assert_contains(TOOLGATE("tool", "test", "absent", "--params", "{}").err, "not/there");
    assert_lacks(gateway_log(), "x42x");
}

Test(diagnosis, a_servers_trace_and_its_address_are_for_the_log_alone) {
    struct scripted server = SCRIPTED("s", .transport = "http");
    gateway_start("");
    await_tool("s.result");
    const char *failure = "{\"result\":{\"isError\":true,\"content\":[{\"type\":\"text\","
                          "\"text\":\"" PYTHON_TRACE "\"}]}}";
    const char *refusal = "{\"message\":\"" PYTHON_TRACE "\","
                          "\"data\":{\"stack\":\"Error: a\\n    at f (/srv/app.js:1:2)\"}}";
    struct mcp_client *client = MCP_CLIENT(0);
    assert_told_only(call("s.result", failure), "KeyError", "/srv/app");
    assert_told_only(call("s.error", refusal), "KeyError", "/srv/app");
    assert_told_only(mcp_call(client, "s__result", failure), "KeyError", "/srv/app");
    assert_told_only(mcp_call(client, "s__error", refusal), "KeyError", "/srv/app");
    mcp_call(client, "s__log", "{\"data\":\"" PYTHON_TRACE "\"}");
    assert_contains(client->heard, "KeyError");
    assert_lacks(client->heard, "/srv/app");
    scripted_kill(server);
    assert_told_only(call("s.echo", "{}"), "under this req_id", format(":%u", server.port));
}

static struct reply call_with_id(const char *id, const char *arguments) {
    return HTTP(.body = JSON("{'jsonrpc':'2.0','id':%s,'method':'call_tool',"
                             "'params':{'tool':'sh','arguments':%s}}",
                             id, arguments));
}

Test(diagnosis, either_id_finds_a_call_and_stats_count_it_over_a_reload) {
    shell_declare("sh", "sandbox: default");
    gateway_start("");
    assert_contains(TOOLGATE("tool", "stats").out, "No tool has been called");
    cr_assert(json_is_null(at(TOOLGATE("tool", "stats", "sh", "--json").json, "success_rate")));
    struct reply good = call_with_id("'mine'", shell_arguments("true"));
    call_with_id("2", shell_arguments("false"));
    cr_assert_eq(TOOLGATE("reload").status, 0);
    call_with_id("3", "{\"script\":1}");
    assert_error(call_as(key_with_scopes("k", "other"), "sh", "{}"), "PermissionDenied");

    const char *found = TOOLGATE("audit", "list", "--req-id", "mine", "--json").out;
    assert_contains(found, text_at(good.json, "result.req_id"));
    assert_lacks(found, "ToolFailed");
    assert_contains(TOOLGATE("audit", "list", "--req-id", "2", "--json").out, "ToolFailed");
    const char *log = gateway_log();
    assert_contains(log,
                    JSON("'authorisation':'passed','validation':'passed','execution':'success'"));
    assert_contains(log, JSON("'validation':'failed','execution':'not_reached'"));
    assert_contains(log, JSON("'authorisation':'denied','validation':'not_reached'"));

    json_t *stats = TOOLGATE("tool", "stats", "sh", "--json").json;
    cr_assert_eq(json_integer_value(at(stats, "calls")), 4);
    cr_assert_eq(json_number_value(at(stats, "success_rate")), 0.25);
    cr_assert_eq(json_integer_value(at(stats, "backends.0.errors.ToolFailed")), 1);
    cr_assert_gt(json_number_value(at(stats, "latency_ms.p50")), 0);
    cr_assert_str_not_empty(text_at(stats, "since"));
    assert_contains(TOOLGATE("tool", "stats", "sh").out, "1 PermissionDenied");
    assert_contains(TOOLGATE("tool", "stats").out, "25.0%");
    cr_assert_eq(TOOLGATE("tool", "stats", "none").status, 1);
}
