/* A command that follows a skill: what it is given, and what it cannot do. */
#include "tests/support/skills.h"

/* Its task is a shell script, in which `ask TOOL ARGUMENTS` calls the gateway. */
#define SHELL_DRIVER                                                                               \
    "skills:\n"                                                                                    \
    "  driver: shell\n"                                                                            \
    "  drivers: {shell: {command: [$SITE/bin/driver.sh], sandbox: {write: [$SITE/data]}}}\n"

static void start_with_driver(const char *more) {
    site_script("bin/driver.sh",
                "#!/bin/sh\n"
                "ask() { curl -s -H \"Authorization: Bearer $TOOLGATE_KEY\" $TOOLGATE_URL/rpc "
                "-H 'Content-Type: application/json' -d "
                "\"{\\\"jsonrpc\\\":\\\"2.0\\\",\\\"id\\\":1,\\\"method\\\":\\\"call_tool\\\","
                "\\\"params\\\":{\\\"tool\\\":\\\"$1\\\",\\\"arguments\\\":$2}}\"; }\n"
                "eval \"$(cat)\"\n");
    site_write("data/a", "");
    site_declare("open", RETURNS_ARGUMENTS);
    site_declare("closed", RETURNS_ARGUMENTS "adds_labels: [untrusted]\n");
    write_skill("job", "Work.\n");
    gateway_start(format(SHELL_DRIVER "%s", more));
}

static const char *as_task(const char *script) {
    json_auto_t *task = json_pack("{ss}", "task", script);
    scoped(memory) char *text = json_dumps(task, 0);
    return format("%s", text);
}

static struct reply drive(const char *key, const char *skill, const char *script) {
    return call_as(key, skill, as_task(script));
}

Test(skill_drivers, a_driver_has_the_snapshot_and_a_token_no_wider_than_its_callers) {
    write_skill("narrow", "");
    site_write("more/a", "more");
    start_with_driver(
        "  overrides: {narrow: {session: {tools: [open]}, sandbox: {read: [$SITE/more]}}}\n"
        "rules: [{tools: [open], labels: [untrusted], then: deny}]\n");
    const char *key = key_with_scopes("limited", "tools:skill_job,tools:open");
    assert_contains(
        drive(key, "skill_job", "tail -n1 $SKILL_DIR/SKILL.md; echo $SKILL_VERSION").body,
        "Work.\\n1");
    assert_contains(assert_error(drive(key, "skill_job", "touch /skill/x"), "ToolFailed"),
                    "Read-only");
    assert_has(drive(key, "skill_job", "ask open '{}'"),
               "'tool':'open','source':'local','status':'success'");
    assert_has(drive(key, "skill_job", "ask closed '{}'"), "PermissionDenied");
    assert_has(drive(NULL, "skill_narrow", "ask closed '{}'"), "this session may use");
    assert_has(
        drive(NULL, "skill_narrow", format("cat %s %s", in_site("data/a"), in_site("more/a"))),
        "'data':'more'");
    assert_contains(TOOLGATE("tool", "test", "skill_job", "--params", as_task("ask open {}")).out,
                    "success");

    struct reply told =
        drive(key, "skill_job", format("printf %%s $TOOLGATE_KEY | tee %s", in_site("data/token")));
    assert_contains(site_read("data/token"), "tgs_");
    assert_lacks(told.body, site_read("data/token"));
    assert_lacks(TOOLGATE("audit", "export").out, site_read("data/token"));
    assert_error(call_as(site_read("data/token"), "open", "{}"), "Unauthenticated");

    assert_success(drive(NULL, "skill_job", "ask closed '{}'"));
    assert_denied(NULL, "open", "{}");
}

Test(skill_drivers, the_agents_port_is_its_only_network) {
    start_with_driver("admin: {port: 0}\n");
    assert_has(drive(NULL, "skill_job", "curl -s $TOOLGATE_URL/health"), "'status':'ok'");
    const char *other = format("curl -s http://127.0.0.1:%u/", desk_admin_port());
    assert_error(drive(NULL, "skill_job", other), "ToolFailed");
    assert_done(RUN("sh", "-c", other));
}

Test(skill_drivers, a_token_ends_with_a_call_that_is_killed_and_nesting_is_bounded) {
    write_skill("brief", "");
    skill_file("job", "again.sh", "ask skill_job '{\"task\":\". /skill/again.sh\"}'\n");
    start_with_driver("  max_depth: 2\n  overrides: {brief: {timeout_ms: 1000}}\n");
    struct pending_call *running =
        call_begin(NULL, "skill_brief",
                   as_task(format("cd %s; printf %%s $TOOLGATE_KEY >t; mv t token; sleep 60",
                                  in_site("data"))));
    EVENTUALLY(site_read("data/token"));
    assert_error(call_wait(running), "Timeout");
    assert_error(call_as(site_read("data/token"), "open", "{}"), "Unauthenticated");

    struct reply nested = drive(NULL, "skill_job", ". /skill/again.sh");
    cr_assert_str_eq(text_at(nested.json, "result.data.result.data.error.data.error_code"),
                     "PermissionDenied", "%s", nested.body);
    assert_contains(nested.body, "skills nest at most 2 deep");
}

Test(skill_drivers, a_driver_takes_the_task_as_a_word_waits_for_approval_and_ends_with_its_key) {
    write_skill("worded", "");
    write_skill("stuck", "");
    site_write("data/a", "");
    gateway_start("skills:\n"
                  "  drivers:\n"
                  "    say: {command: [echo, 'task: {task}']}\n"
                  "    wait: {command: [sh, -c, 'touch $SITE/data/begun; sleep 60'],\n"
                  "           sandbox: {write: [$SITE/data]}}\n"
                  "  overrides: {worded: {driver: say, dangerous: true}, stuck: {driver: wait}}\n");
    assert_done(
        TOOLGATE("approval", "approve", assert_waits(drive(NULL, "skill_worded", "$(id)"))));
    assert_contains(drive(NULL, "skill_worded", "$(id)").body, "task: $(id)");
    struct pending_call *running = call_begin(key_with_scopes("brief", "*"), "skill_stuck", TASK);
    EVENTUALLY(site_read("data/begun"));
    assert_done(TOOLGATE("key", "revoke", "brief"));
    assert_error(call_wait(running), "Cancelled");
}
