/* When a tool fails, its operator is told what the sandbox refused, and its caller is not. */
#include "tests/support/probing.h"
#include "tests/support/scripted.h"
#include "tests/support/shell.h"

#include <stdlib.h>

#define PYTHON "/usr/bin/python3 -ESB -c "

static json_t *refusals_of(const char *script) {
    struct run run =
        TOOLGATE("tool", "test", "shell", "--json", "--params", shell_arguments(script));
    cr_assert_eq(run.status, 1, "%s: %s", script, run.out);
    cr_assert(json_is_array(at(run.json, "refusals")), "%s", run.out);
    return at(run.json, "refusals");
}

/* `policy` is "" where there is no such line. */
static void assert_first(const char *script, const char *message, const char *policy) {
    json_t *refusals = refusals_of(script);
    assert_contains(text_at(refusals, "0.message"), message);
    cr_assert_str_eq(text_at(refusals, "0.policy"), policy, "%s", script);
}

static const char *line(const char *key, const char *path) {
    return format("%s: [%s]", key, in_site(path));
}

Test(refusals, a_test_names_each_kind_of_path_and_the_line_that_allows_it) {
    site_write("data/a", "a");
    site_write("data/optional", "");
    site_write("docs/b", "b");
    site_write("out/.git/config", "");
    site_write("tools/cities.csv", "");
    shell_on_host("ln -s data link");
    shell_declare("shell", "sandbox: {read: [$SITE/docs], write: [$SITE/out],\n"
                           "          files: {/etc/not-on-the-host: text}}");
    gateway_start("");

    assert_first("cat $SITE/data/a 2>/dev/null", "on the host but not in", line("read", "data/a"));
    assert_first("cd $SITE/docs; cat ../data/a", "on the host but not in", line("read", "data/a"));
    assert_first("cat $SITE/link/a", "on the host but not in", line("read", "link/a"));
    assert_first("echo >$SITE/docs/new", "read-only in the sandbox", line("write", "docs"));
    assert_first("echo >$SITE/data/new", "tried to write", line("write", "data"));
    assert_first("echo >$SITE/out/.git/config", "later runs outside",
                 line("write", "out/.git/config"));
    assert_first("cat $SITE/tools/cities.csv", "hidden with", line("read", "tools/cities.csv"));
    assert_first("cat $SITE/state/agent.key", "no policy can show that", "");
    assert_first("cat /dev/kmsg", "no policy can show more of /dev", "");
    /* What it complains of outranks what it tried later, and what is nowhere is no refusal. */
    assert_first("cat $SITE/data/a || test -e $SITE/data/optional", "data/a",
                 line("read", "data/a"));
    cr_assert_eq(json_array_size(refusals_of("cat $SITE/data/absent /etc/nsswitch.conf 2>&-")), 0);

    struct run run =
        TOOLGATE("tool", "test", "shell", "--params", shell_arguments("cat $SITE/data/a"));
    assert_contains(run.err, format("\n    %s\n", line("read", "data/a")));
}

Test(refusals, a_test_names_a_socket_a_system_call_and_a_limit_and_survives_a_time_out) {
    scoped(fd) int listener = shell_listen("db.sock", SOCK_STREAM, 0666);
    const char *socket = in_site("db.sock");
    site_write("data/a", "a");
    shell_declare("shell", "sandbox: {limits: {tmp: 64KiB, memory: 64MiB}}\ntimeout_ms: 1000");
    gateway_start("");

    assert_first(PYTHON "'import _socket as s; s.socket(s.AF_UNIX).connect(\"$SITE/db.sock\")'",
                 "the host's socket", format("sockets: [%s]", socket));
    assert_first("unshare -U true", "system call unshare", "");
    assert_first("head -c 99999 /dev/zero >/tmp/big", "limits.tmp", "limits: {tmp: 128KiB}");
    assert_first(PYTHON "'bytearray(99 << 20)'", "limits.memory", "limits: {memory: 128MiB}");
    assert_first("cat $SITE/data/a 2>&- || sleep 99", "data/a", line("read", "data/a"));
}

Test(refusals, an_observed_tool_is_refused_exactly_what_any_other_is) {
    const char *script =
        PYTHON "'import ctypes; c = ctypes.CDLL(None, use_errno=True)\n"
               "for call in (lambda: c.unshare(1 << 28), lambda: c.chroot(b\"/\"), "
               "lambda: c.socket(40, 1, 0), lambda: c.chmod(b\"/tmp\", 0o4777)):\n"
               " print(call(), ctypes.get_errno())'";
    shell_declare("shell", "");
    gateway_start("");
    const char *plain = json_string_value(assert_success(call("shell", shell_arguments(script))));
    struct run run =
        TOOLGATE("tool", "test", "shell", "--json", "--params", shell_arguments(script));
    assert_contains(plain, "-1 1\n-1 38\n-1 1\n-1 1");
    cr_assert_str_eq(text_at(run.json, "data"), plain);
}

Test(refusals, the_log_explains_an_ordinary_call_which_ran_once_and_its_caller_learns_nothing) {
    site_write("data/a", "a");
    site_write("data/quiet", "");
    site_write("data/S3cret-value\033[2J", "");
    site_write("out/runs", "");
    shell_declare("shell", "sandbox: {write: [$SITE/out], env: {TOKEN: '${file:$SITE/token}'}}");
    site_write("token", "S3cret-value");
    gateway_start("");

    struct reply there = call("shell", shell_arguments("echo >>$SITE/out/runs; cat $SITE/data/a"));
    EVENTUALLY(strstr(gateway_log(), format("to allow it: %s", line("read", "data/a"))));
    assert_contains(gateway_log(), format("\"sandbox refused\",\"req_id\":\"%s\"",
                                          text_at(there.json, "error.data.req_id")));
    cr_assert_str_eq(site_read("out/runs"), "\n");
    assert_lacks(there.body, "read:");
    assert_lacks(there.body, "host");

    /* Having failed, it is observed, so it need not say why. */
    assert_error(call("shell", shell_arguments("cat $SITE/data/quiet 2>&-")), "ToolFailed");
    EVENTUALLY(strstr(gateway_log(), line("read", "data/quiet")));
    assert_error(call("shell", shell_arguments("cat \"$SITE/data/$TOKEN\033[2J\" 2>&-")),
                 "ToolFailed");
    EVENTUALLY(strstr(gateway_log(), "data/***"));
    assert_lacks(gateway_log(), "S3cret-value");
    struct run status = TOOLGATE("status");
    assert_contains(status.out, "data/***\\u001b[2J\"]");
    assert_lacks(status.out, "\033");
    assert_lacks(TOOLGATE("audit", "export").out, "to allow it");
    assert_first("getent hosts $TOKEN.test", "look up ***.test", "network: [\"***.test\"]");
}

Test(refusals, a_server_that_fails_to_start_or_fails_a_call_is_explained) {
    site_write("data/a", "a");
    site_write("data/settings", "");
    SCRIPTED(.name = "notes");
    site_script("bin/broken", "#!/bin/sh\ncat $SITE/data/settings 2>&-\n");
    site_declare("broken", "type: mcp\ntransport: stdio\ncommand: [$SITE/bin/broken]");
    site_write("data/common", "");
    site_script("bin/common", "#!/bin/sh\ncat $SITE/data/common 2>&-\n");
    site_declare("common",
                 "type: mcp\ntransport: stdio\ncommand: [$SITE/bin/common]\nisolation: shared");
    gateway_start("");

    EVENTUALLY(strstr(TOOLGATE("status").out, line("read", "data/settings")));
    assert_contains(gateway_log(), line("read", "data/settings"));
    EVENTUALLY(strstr(gateway_log(), line("read", "data/common")));
    await_tool("notes.file");
    struct run run = TOOLGATE("tool", "test", "notes.file", "--json", "--params",
                              format("{\"path\":\"%s\"}", in_site("data/a")));
    cr_assert_str_eq(text_at(run.json, "refusals.0.policy"), line("read", "data/a"), "%s", run.out);
}

/* An observed sandbox has one more. */
static long filters_in(const char *status) {
    assert_contains(status, "Seccomp_filters:");
    const char *at = strstr(status, "Seccomp_filters:");
    return strtol(at + strcspn(at, "0123456789"), NULL, 10);
}

Test(refusals, failing_again_and_again_slows_few_calls_and_no_server_and_is_seldom_logged) {
    const char *script = "grep Seccomp_f /proc/self/status >$SITE/out/status; cat $SITE/data/a";
    const char *status = "{\"path\":\"/proc/self/status\"}";
    site_write("data/a", "a");
    site_write("out/status", "");
    shell_declare("shell", "sandbox: {write: $SITE/out}");
    SCRIPTED(.name = "notes", .yaml = "isolation: shared");
    gateway_start("");

    long usual = 0, observed = 0;
    for (int i = 0; i < 12; i++) {
        assert_error(call("shell", shell_arguments(script)), "ToolFailed");
        usual = usual ?: filters_in(site_read("out/status"));
        observed += filters_in(site_read("out/status")) > usual;
    }
    cr_assert_eq(observed, 5);
    refusals_of(script);
    const char *logged = shell_on_host("grep -c 'sandbox refused' gateway.log");
    cr_assert_leq(strtol(logged, NULL, 10), 1 + observed + 1);

    await_tool("notes.file");
    assert_error(call("notes.die", "{}"), "OutcomeUnknown");
    struct reply reply;
    EVENTUALLY(at((reply = call("notes.file", status)).json, "result"));
    cr_assert_eq(filters_in(reply.body), usual);
}
