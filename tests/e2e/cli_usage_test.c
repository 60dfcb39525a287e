/* What `toolgate` does without a gateway: help, wrong usage, and init. */
#include "tests/support/site.h"

#include <sys/stat.h>
#include <unistd.h>

#define BARE(...) RUN(in_build("toolgate"), __VA_ARGS__)

static const char *const commands[] = {
    "init",           "doctor",       "status",       "reload",      "tool list",
    "tool show",      "tool test",    "skill list",   "skill diff",  "skill accept",
    "skill rollback", "key create",   "key list",     "key revoke",  "audit list",
    "audit tail",     "audit export", "audit verify", "audit match",
};

static struct run in_shell(const char *line) {
    return RUN("sh", "-c", format("PATH=\"$0:$PATH\"; cd \"$1\" && %s", line), in_build(""),
               in_site(""));
}

static void assert_misuse(struct run run, const char *part) {
    cr_assert_eq(run.status, 2, "wanted '%s', got %d: %s", part, run.status, run.err);
    cr_assert_str_empty(run.out);
    assert_contains(run.err, part);
    assert_contains(run.err, "--help");
}

Test(cli_usage, help_lists_every_command_and_each_has_its_own) {
    struct run top = BARE("--help");
    cr_assert_eq(top.status, 0);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(top.out, format("\n  %s ", commands[i]));
        struct run own = in_shell(format("toolgate %s --help", commands[i]));
        cr_assert_eq(own.status, 0);
        assert_contains(own.out, format("Usage: toolgate %s ", commands[i]));
        assert_contains(own.out, format("Example:\n  toolgate %s", commands[i]));
    }
    assert_contains(BARE("key", "-h").out, "key revoke NAME");
    assert_contains(BARE("help", "key", "create").out, "--expires TIME");
}

Test(cli_usage, the_manual_names_every_command_and_option) {
    const char *manual = RUN("cat", in_checkout("docs/cli.md")).out;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(manual, format("`%s", commands[i]));
        const char *help = in_shell(format("toolgate %s --help", commands[i])).out;
        while ((help = strstr(help + 1, "\n  --")))
            assert_contains(manual, format("%.*s", (int)strcspn(help + 3, " "), help + 3));
    }
}

Test(cli_usage, the_version_is_printed) {
    cr_assert_str_eq(BARE("--version").out, "toolgate " TOOLGATE_VERSION "\n");
    cr_assert_str_eq(text_at(BARE("--version", "--json").json, "version"), TOOLGATE_VERSION);
}

Test(cli_usage, a_missing_command_or_operand_is_wrong_usage) {
    assert_misuse(RUN(in_build("toolgate")), "Commands:");
    assert_misuse(BARE("key"), "name a command: create, list, revoke");
    assert_misuse(BARE("key", "create"), "needs a NAME");
    assert_misuse(BARE("init", ""), "needs a DIR");
    assert_misuse(BARE("approval", "approve"), "needs an ID");
    assert_misuse(BARE("status", "now"), "unexpected argument 'now'");
    assert_misuse(BARE("status", "--", "--json"), "unexpected argument '--json'");
}

Test(cli_usage, a_misspelling_gets_a_hint) {
    assert_misuse(BARE("stauts"), "did you mean 'status'?");
    assert_misuse(BARE("keys", "list"), "did you mean 'key'?");
    assert_misuse(BARE("tool", "lsit"), "did you mean 'tool list'?");
    assert_misuse(BARE("revoke"), "did you mean 'key revoke'?");
    assert_misuse(BARE("key", "create", "a", "--scope", "x"), "did you mean '--scopes'?");
    assert_misuse(BARE("key", "create", "a", "--tool=x"), "did you mean '--tools'?");
    assert_misuse(BARE("--confg", "file", "status"), "did you mean '--config'?");
    assert_misuse(BARE("\x1b[2J"), "unknown command '\\x1b[2J'");
}

Test(cli_usage, an_option_that_is_misused_is_refused) {
    assert_misuse(BARE("status", "--limit", "3"), "unknown option '--limit'");
    assert_misuse(BARE("status", "--config"), "--config needs a value");
    assert_misuse(BARE("tool", "test", "a", "--as", ""), "--as needs a value");
    assert_misuse(BARE("key", "create", "a", "--tools", "--scopes=*"), "--tools needs a value");
    assert_misuse(BARE("key", "create", "a", "--tools=a", "--tools=b"), "--tools is given twice");
    assert_misuse(BARE("tool", "test", "a", "--dry-run=no"), "--dry-run takes no value");
    assert_misuse(BARE("key", "create", "a", "--tools", format("%09000d", 0)), "over 8192 bytes");
}

Test(cli_usage, a_value_that_makes_no_sense_is_refused) {
    const char *times[] = { "30", "0d",   "-1d",    "1.5h",
                            "d",  "30 d", "36501d", "99999999999999999999s" };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_misuse(BARE("key", "create", "a", "--expires", times[i]), "--expires takes a time");
    const char *limits[] = { "0", "-1", "ten", "5x", "100001" };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        assert_misuse(BARE("audit", "list", "--limit", limits[i]), "--limit takes a number");
    assert_misuse(BARE("tool", "test", "a", "--params", "{a: 1}"), "not valid JSON");
    assert_misuse(BARE("tool", "test", "a", "--params", "[]"), "must be a JSON object");
}

Test(cli_usage, params_that_cannot_be_read_or_are_too_large_are_refused) {
    struct run absent = BARE("tool", "test", "a", "--params", format("@%s", in_site("absent")));
    cr_assert_eq(absent.status, 1);
    assert_contains(absent.err, "No such file");
    assert_contains(BARE("tool", "test", "a", "--params", "@/dev/zero").err, "over 16 MiB");
}

Test(cli_usage, wrong_usage_is_json_too) {
    struct run run = BARE("stauts", "--json");
    cr_assert_eq(run.status, 2);
    cr_assert_str_eq(text_at(run.json, "error_code"), "Usage");
    assert_contains(text_at(run.json, "message"), "stauts");
}

Test(cli_usage, output_that_cannot_be_written_is_a_failure) {
    struct run run = in_shell("toolgate --version >/dev/full");
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "No space left");
}

Test(cli_usage, a_gateway_that_is_not_running_is_named_with_the_cure) {
    struct run run = TOOLGATE("status", "--json");
    cr_assert_eq(run.status, 1);
    cr_assert_str_eq(text_at(run.json, "error_code"), "NotRunning");
    assert_contains(run.err, in_site("state/admin.sock"));
    assert_contains(run.err, format("toolgated --config %s", in_site("config/gateway.yaml")));
}

Test(cli_usage, a_configuration_that_hides_its_state_is_reported) {
    assert_contains(BARE("status", "--config", in_site("absent.yaml")).err, "absent.yaml");
    site_configure("state_dir: [a, b]");
    struct run run = TOOLGATE("status", "--json");
    cr_assert_eq(run.status, 1);
    cr_assert_str_eq(text_at(run.json, "error_code"), "Config");
    assert_contains(run.err, "gateway.yaml:1:");
    site_configure("state_dir: ${NOT_SET_HERE}/state");
    cr_assert_str_eq(text_at(TOOLGATE("status", "--json").json, "error_code"), "Config");
}

Test(cli_usage, doctor_gets_the_options) {
    cr_assert(json_is_object(TOOLGATE("doctor", "--json").json));
    assert_contains(BARE("doctor", "--config", in_site("absent.yaml")).out, "absent.yaml");
}

Test(cli_init, it_writes_the_shipped_files_with_their_run_bits_whatever_the_umask) {
    struct run run = in_shell("umask 0; toolgate init \"it's new\"");
    cr_assert_eq(run.status, 0, "%s", run.err);
    assert_contains(
        run.out, format("toolgated --config '%s/it'\\''s new/config/gateway.yaml'", in_site("")));
    const char *list = "cd \"$0\" && find $1 -type f -exec cksum {} + -perm -u+x -print | sort";
    const char *written =
        RUN("sh", "-c", list, in_site("it's new"), "config hooks policies tools").out;
    const char *shipped =
        format("config/gateway.yaml %s", RUN("cat", in_checkout("packaging/shipped.txt")).out);
    assert_contains(written, "tools/echo.yaml");
    cr_assert_str_eq(written, RUN("sh", "-c", list, in_checkout(""), shipped).out);
    cr_assert_str_empty(RUN("find", in_site("it's new"), "-perm", "/022").out);
}

Test(cli_init, what_it_writes_serves) {
    cr_assert_eq(unlink(in_site("config/gateway.yaml")), 0);
    cr_assert_eq(BARE("init", in_site("")).status, 0);
    setenv("TOOLGATE_PORT", "0", 1);
    gateway_start(NULL);
    assert_success(call("file_search", "{\"keyword\":\"license\"}"));
    for (size_t i = 0; i < 2; i++) {
        const char *list = i ? "warnings" : "faults";
        cr_assert_eq(json_array_size(at(gateway_status(), list)), 0, "%s", gateway_log());
    }
}

Test(cli_init, it_is_flat_where_the_configuration_is_found_by_itself) {
    setenv("HOME", in_site("home"), 1);
    unsetenv("TOOLGATE_CONFIG");
    struct run run = BARE("init", in_site("home/.config/toolgate/"), "--json");
    cr_assert_str_eq(text_at(run.json, "config"), in_site("home/.config/toolgate/gateway.yaml"));
    struct run check = RUN(in_build("toolgated"), "--check-config");
    cr_assert_eq(check.status, 0, "%s", check.err);
    assert_lacks(check.out, " 0 tools");
    assert_contains(BARE("status").err, in_site("home/.local/state/toolgate/admin.sock"));
}

Test(cli_init, it_overwrites_nothing) {
    site_write("new/tools/echo.yaml", "mine");
    struct run first = BARE("init", in_site("new"), "--json");
    cr_assert_str_eq(text_at(first.json, "kept.0"), in_site("new/tools/echo.yaml"));
    cr_assert_str_eq(site_read("new/tools/echo.yaml"), "mine");

    cr_assert_eq(unlink(in_site("new/tools/echo.yaml")), 0);
    struct run second = BARE("init", in_site("new"));
    cr_assert_eq(second.status, 1);
    assert_contains(second.err, "exists already");
    cr_assert_null(site_read("new/tools/echo.yaml"));
}

Test(cli_init, a_folder_that_cannot_be_made_is_named) {
    struct run run = BARE("init", format("%s/below", site_write("file", "")));
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "Not a directory");
}
