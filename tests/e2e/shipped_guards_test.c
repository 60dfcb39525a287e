/* The hooks and dangerous tools that come with the gateway, as `toolgate init` writes them. */
#include "tests/support/scene.h"

#include <time.h>
#include <unistd.h>

#define PATHS(list) "{\"paths\":[" list "]}"
#define TREES(list) "{\"recursive\":true,\"paths\":[" list "]}"

static void init_site(void) {
    cr_assert_eq(unlink(in_site("config/gateway.yaml")), 0);
    cr_assert_eq(RUN(in_build("toolgate"), "init", in_site("")).status, 0);
}

static void serve_shipped(void) {
    init_site();
    gateway_start("");
}

/* The answer to the call's repeat, once it is approved. */
static struct reply call_approved(const char *tool, const char *arguments) {
    struct reply reply = call(tool, arguments);
    cr_assert_str_eq(text_at(reply.json, "result.status"), "approval_required", "%s", reply.body);
    cr_assert_eq(TOOLGATE("approval", "approve", text_at(reply.json, "result.approval_id")).status,
                 0);
    return call(tool, arguments);
}

static bool exists(const char *path) {
    return access(in_site(format("practice/%s", path)), F_OK) == 0;
}

static void assert_denied(struct reply reply, const char *reason) {
    assert_contains(assert_error(reply, "GuardrailDenied"), reason);
}

Test(shipped_guards, batch_delete_deletes_once_approved_and_can_be_undone) {
    serve_shipped();
    cr_assert_eq(symlink("keys", in_site("practice/link")), 0);
    const char *arguments = TREES("\"drafts/\",\"drafts/notes.txt\",\"link\"");
    cr_assert_str_eq(text_at(call("batch_delete", arguments).json, "result.preview.summary"),
                     "4 deleted");
    cr_assert(exists("drafts/notes.txt"));
    struct reply reply = call_approved("batch_delete", arguments);
    cr_assert_str_eq(text_at(assert_success(reply), "deleted.0"), in_site("practice/drafts"));
    cr_assert(!exists("drafts") && !exists("link") && exists("keys/sample.key"));
    cr_assert_eq(TOOLGATE("approval", "undo", text_at(reply.json, "result.approval_id")).status, 0);
    cr_assert(exists("drafts/notes.txt"));
}

Test(shipped_guards, batch_delete_keeps_to_its_folder_and_to_what_exists) {
    static const char *const cases[][2] = {
        { PATHS("\"../tools/echo.yaml\""), "something inside" },
        { TREES("\".\""), "something inside" },
        { TREES("\"logs/..\""), "something inside" },
        { PATHS("\"README.txt\",\"missing\""), "No such file" },
        { PATHS("\"drafts\""), "set recursive" },
    };
    serve_shipped();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_error(call("batch_delete", cases[i][0]), "ToolFailed");
        assert_contains(
            TOOLGATE("tool", "test", "batch_delete", "--dry-run", "--params", cases[i][0]).err,
            cases[i][1]);
    }
    cr_assert(exists("README.txt") && exists("drafts"));
}

Test(shipped_guards, a_key_is_protected_by_its_name_and_within_its_folder) {
    serve_shipped();
    assert_denied(call("batch_delete", PATHS("\"keys/sample.key\"")), "*.key is protected");
    assert_denied(call_approved("batch_delete", TREES("\"keys\"")), "keys/sample.key");
    cr_assert(exists("keys/sample.key"));
}

Test(shipped_guards, log_cleanup_deletes_only_old_logs) {
    serve_shipped();
    cr_assert_eq(json_array_size(at(assert_success(call_approved("log_cleanup", "{}")), "deleted")),
                 2);
    cr_assert(!exists("logs/app.log.2") && !exists("logs/import.log") && exists("logs/app.log.1"));
    assert_success(call_approved("log_cleanup", "{\"older_than_days\":1}"));
    cr_assert(!exists("logs/app.log.1") && exists("logs/app.log") && exists("drafts/report.txt"));
}

Test(shipped_guards, a_freeze_holds_back_even_what_was_approved_before_it) {
    serve_shipped();
    const char *id = text_at(call("log_cleanup", "{}").json, "result.approval_id");
    cr_assert_eq(TOOLGATE("approval", "approve", id).status, 0);
    site_write("hooks/FREEZE", "release day\nmore\n");
    assert_denied(call("log_cleanup", "{}"), "frozen: release day");
    assert_denied(call("batch_delete", PATHS("\"README.txt\"")), "frozen: release day");
    RUN("chmod", "0", in_site("hooks/FREEZE"));
    assert_denied(call("log_cleanup", "{}"), "frozen: until further notice");
    cr_assert(exists("logs/import.log"));
    cr_assert_eq(unlink(in_site("hooks/FREEZE")), 0);
    assert_success(call("log_cleanup", "{}"));
}

Test(shipped_guards, one_line_points_the_tools_at_a_real_folder) {
    init_site();
    site_write("real/a", "");
    RUN("sed", "-i", format("s|\\.\\./practice|%s|", in_site("real")),
        in_site("policies/cleanup.yaml"));
    gateway_start("");
    assert_success(call_approved("batch_delete", PATHS("\"a\"")));
    cr_assert_null(site_read("real/a"));
}

/* An ordinary tool that deletes `paths`, with a shipped hook. */
static void declare_remover(const char *name, const char *hook, const char *yaml) {
    site_declare(name,
                 format("endpoint: {command: [rm, -rf, --, '{paths}']}\n"
                        "parameters: {properties: {paths: {type: array}}, required: [paths]}\n"
                        "sandbox: cleanup\n"
                        "guardrails: {pre_exec_hook: [../hooks/%s], sandbox: {read: ../hooks}}\n%s",
                        hook, yaml));
}

Test(shipped_guards, protected_paths_guards_a_place_however_it_is_spelt) {
    init_site();
    declare_remover(
        "remove",
        "protected_paths.py, $SITE/practice/logs, --cwd, $SITE/practice, --argument, paths", "");
    declare_remover("misspelt", "protected_paths.py, practice/logs", "");
    gateway_start("");
    assert_denied(call("remove", PATHS("\"drafts/.././/logs/app.log\"")), "is protected");
    assert_denied(call("remove", format(PATHS("\"%s\""), in_site("practice"))), "is protected");
    assert_denied(call("misspelt", PATHS("\"a\"")), "no verdict");
    assert_success(call("remove", "{\"paths\":[\"logs2\",\"drafts\"],\"note\":\"logs\"}"));
    cr_assert(exists("logs/app.log") && !exists("drafts"));
}

Test(shipped_guards, deletion_limit_lets_small_calls_run_and_asks_about_large_ones) {
    init_site();
    declare_remover("remove", "deletion_limit.py, --files, '1', --argument, paths, --then, ask",
                    "");
    gateway_start("");
    assert_success(call("remove", PATHS("\"README.txt\"")));
    cr_assert_not(exists("README.txt"));
    assert_success(call_approved("remove", PATHS("\"drafts\",\"logs\"")));
    cr_assert_not(exists("logs"));
}

Test(shipped_guards, deletion_limit_counts_what_the_preview_deletes) {
    init_site();
    declare_remover("files", "deletion_limit.py, --files, '3'", "");
    declare_remover("bytes", "deletion_limit.py, --bytes, '10'", "dangerous: true");
    declare_remover("blind", "deletion_limit.py, --files, '3'",
                    "dangerous: true\npreview: {command: ls}");
    gateway_start("");
    assert_denied(call_approved("files", PATHS("\"logs\"")), "delete 5 files, and the limit is 3");
    assert_denied(call_approved("bytes", PATHS("\"logs/app.log\"")), "delete 28 bytes");
    assert_denied(call_approved("blind", PATHS("\"logs\"")), "cannot be counted");
    assert_success(call_approved("files", PATHS("\"drafts\"")));
    cr_assert(exists("logs/app.log") && !exists("drafts"));
}

static const char *freeze_between(int from_hours, int to_hours) {
    int hour = (int)(time(NULL) / 3600 % 24) + 24;
    return format("change_freeze.py, --hours, '%02d:00-%02d:00'", (hour + from_hours) % 24,
                  (hour + to_hours) % 24);
}

Test(shipped_guards, change_freeze_goes_by_hours_and_days_and_denies_when_it_cannot_see) {
    init_site();
    declare_remover("now", freeze_between(-1, 2), "");
    declare_remover("long", freeze_between(-1, -2), "");
    declare_remover("later", freeze_between(2, -1), "");
    declare_remover("daily",
                    "change_freeze.py, --then, ask, --days, mon, tue, wed, thu, fri, sat, sun", "");
    declare_remover("unseen", "change_freeze.py, --file, $SITE/practice/FREEZE", "");
    gateway_start("");
    assert_denied(call("now", PATHS("\"a\"")), "frozen: from");
    assert_denied(call("long", PATHS("\"a\"")), "frozen: from");
    assert_success(call("later", PATHS("\"a\"")));
    assert_contains(text_at(call("daily", PATHS("\"a\"")).json, "result.reason"), "frozen: all of");
    assert_denied(call("unseen", PATHS("\"a\"")), "no verdict");
}

#define SAYING(decision) "echo, '{\"decision\":\"" decision "\"}'"

Test(shipped_guards, all_of_gives_the_strictest_verdict_and_denies_if_one_hook_fails) {
    init_site();
    declare_remover("asks", "all_of.py, " SAYING("ask") ", +, " SAYING("allow"), "");
    declare_remover("denies", "all_of.py, " SAYING("ask") ", +, " SAYING("deny"), "");
    declare_remover("fails", "all_of.py, " SAYING("allow") ", +, 'false'", "");
    declare_remover("garbled", "all_of.py, echo, '{\"decision\":\"allow\",\"deny\":1}'", "");
    gateway_start("");
    cr_assert_str_eq(text_at(call("asks", PATHS("\"a\"")).json, "result.status"),
                     "approval_required");
    assert_lacks(assert_error(call("denies", PATHS("\"a\"")), "GuardrailDenied"), "no verdict");
    assert_denied(call("fails", PATHS("\"a\"")), "no verdict");
    assert_denied(call("garbled", PATHS("\"a\"")), "no verdict");
}
