/* What a hook is told, and what comes of each way in which it can end. */
#include "tests/support/scene.h"

#include <unistd.h>

#define ARGUMENTS "{\"name\":\"made\"}"
#define SAYS(json) "echo '" json "'"

/* A tool that makes data/made, with the shell's `script` for a hook. */
static void declare_hooked(const char *name, const char *script, const char *guardrails,
                           const char *yaml) {
    site_write("data/old", "old\n");
    site_script(format("hooks/%s", name), format("#!/bin/sh\n%s\n", script));
    site_declare(name, format("endpoint: {command: [touch, '{name}']}\n"
                              "parameters:\n"
                              "  properties: {name: {type: string}, count: {default: 3}}\n"
                              "  required: [name]\n"
                              "sandbox: {write: $SITE/data, cwd: $SITE/data, env: {OF_TOOL: a}}\n"
                              "guardrails: {pre_exec_hook: ../hooks/%s, %s}\n%s",
                              name, guardrails, yaml));
}

/* Its hook keeps what it last read in each phase. */
static void declare_recording(const char *name, const char *yaml) {
    site_write("heard/count", "");
    declare_hooked(name,
                   "echo >>count; cat >input; if grep -q '\"phase\":\"preview\"' input; then mv "
                   "input preview; else mv input execute; fi",
                   "sandbox: {write: $SITE/heard, cwd: $SITE/heard}", yaml);
}

static void approve_pending(struct reply reply) {
    cr_assert_str_eq(text_at(reply.json, "result.status"), "approval_required", "%s", reply.body);
    cr_assert_null(site_read("data/made"));
    cr_assert_eq(TOOLGATE("approval", "approve", text_at(reply.json, "result.approval_id")).status,
                 0);
}

Test(hook, an_ordinary_call_is_judged_once_with_its_checked_arguments) {
    declare_recording("make", "");
    gateway_start("");
    assert_error(call("make", "{}"), "InvalidArguments");
    assert_error(call("make", "{\"name\":\"-r\"}"), "InvalidArguments");
    struct reply reply = call("make", ARGUMENTS);
    assert_success(reply);
    cr_assert(site_read("data/made"));
    cr_assert_str_eq(site_read("heard/count"), "\n");

    json_t *input = parse_json(site_read("heard/execute"));
    cr_assert_eq(json_object_size(input), 9);
    cr_assert_str_eq(text_at(input, "req_id"), text_at(reply.json, "result.req_id"));
    cr_assert_str_eq(text_at(input, "tool"), "make");
    cr_assert_str_eq(text_at(input, "caller"), "agent");
    cr_assert_str_not_empty(text_at(input, "session"));
    cr_assert(json_equal(at(input, "arguments"), parse_json("{\"name\":\"made\",\"count\":3}")));
    cr_assert(json_is_null(at(input, "preview")) && json_is_null(at(input, "approved_by")));
}

Test(hook, a_dangerous_call_is_judged_before_its_preview_and_again_before_its_effect) {
    declare_recording("make", "dangerous: true");
    gateway_start("");
    approve_pending(call("make", ARGUMENTS));
    json_t *first = parse_json(site_read("heard/preview"));
    cr_assert(json_is_null(at(first, "preview")) && json_is_null(at(first, "approved_by")));
    cr_assert_null(site_read("heard/execute"));

    assert_success(call("make", ARGUMENTS));
    json_t *second = parse_json(site_read("heard/execute"));
    cr_assert(json_equal(at(second, "arguments"), at(first, "arguments")));
    cr_assert_str_eq(text_at(second, "preview.changes.0.path"), in_site("data/made"));
    assert_contains(text_at(second, "approved_by"), "unix:");
}

Test(hook, the_deepest_arguments_reach_it) {
    declare_recording("make", "");
    gateway_start("");
    const char *nested = "0";
    for (int depth = 1; depth < 128; depth++)
        nested = format("[%s]", nested);
    struct run run = TOOLGATE("tool", "test", "make", "--params",
                              format("{\"name\":\"made\",\"count\":%s}", nested));
    cr_assert_eq(run.status, 0, "%s", run.err);
    assert_contains(site_read("heard/execute"), nested);
}

Test(hook, a_denial_tells_the_caller_its_reason_but_no_secret) {
    declare_hooked(
        "make", "echo \"{\\\"decision\\\":\\\"deny\\\",\\\"reason\\\":\\\"not with $TOKEN\\\"}\"",
        "sandbox: {env: {TOKEN: '${HOOK_TOKEN}'}}", "dangerous: true");
    setenv("HOOK_TOKEN", "hunter2secret", true);
    gateway_start("");
    assert_contains(assert_error(call("make", ARGUMENTS), "GuardrailDenied"), "not with ***");
    cr_assert_null(site_read("data/made"));
    assert_lacks(gateway_log(), "hunter2");
}

Test(hook, ask_demands_an_approval_and_is_met_by_one) {
    declare_hooked("make", SAYS("{\"decision\":\"ask\",\"reason\":\"unusual\"}"), "", "");
    gateway_start("");
    struct reply reply = call("make", ARGUMENTS);
    cr_assert_str_eq(text_at(reply.json, "result.reason"), "unusual", "%s", reply.body);
    approve_pending(reply);
    assert_success(call("make", ARGUMENTS));
    cr_assert(site_read("data/made"));
}

Test(hook, approve_counts_only_with_may_approve) {
    const char *approves = SAYS("{\"decision\":\"approve\"}");
    declare_hooked("plain", approves, "", "dangerous: true");
    declare_hooked("silent", "", "may_approve: true", "dangerous: true");
    declare_hooked("trusted", approves, "may_approve: true", "dangerous: true");
    gateway_start("");
    cr_assert_str_eq(text_at(call("plain", ARGUMENTS).json, "result.status"), "approval_required");
    cr_assert_str_eq(text_at(call("silent", ARGUMENTS).json, "result.status"), "approval_required");
    cr_assert_null(site_read("data/made"));
    struct reply reply = call("trusted", ARGUMENTS);
    cr_assert_str_eq(text_at(reply.json, "result.approved_by"), "hook", "%s", reply.body);
    cr_assert(site_read("data/made"));
}

static void assert_denied_and_logged(const char *tool, const char *why) {
    size_t logged = strlen(gateway_log());
    assert_contains(assert_error(call(tool, ARGUMENTS), "GuardrailDenied"), "no verdict");
    cr_assert_null(site_read("data/made"));
    EVENTUALLY(strstr(gateway_log() + logged, "GuardrailDenied"));
    assert_contains(gateway_log() + logged, "\"guardrail\"");
    assert_contains(gateway_log() + logged, why);
}

Test(hook, any_other_ending_denies_and_the_log_says_why) {
    static const char *const cases[][2] = {
        { SAYS("{\"decision\":\"allow\"}") "; echo oops >&2; exit 3", "exit status 3: oops" },
        { "kill -SEGV $$", "signal" },
        { "echo fine", "is not one JSON object" },
        { SAYS("{\"decision\":\"allow\"}{\"decision\":\"allow\"}"), "is not one JSON object" },
        { SAYS("{\"desicion\":\"deny\"}"), "has no decision" },
        { SAYS("{\"decision\":\"denied\"}"), "has a decision other than" },
        { "exec yes", "more than 16 MiB" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        declare_hooked(format("case%zu", i), cases[i][0], "timeout_ms: 60000", "");
    declare_hooked("slow", SAYS("{\"decision\":\"allow\"}") "; sleep 600", "timeout_ms: 200", "");
    gateway_start("");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_denied_and_logged(format("case%zu", i), cases[i][1]);
    assert_denied_and_logged("slow", "200 ms");
}

Test(hook, a_clear_verdict_stands_with_a_null_reason_and_members_of_the_hooks_own) {
    declare_hooked("make", SAYS("{\"decision\":\"allow\",\"reason\":null,\"ticket\":7}"), "", "");
    gateway_start("");
    assert_success(call("make", ARGUMENTS));
}

Test(hook, one_that_cannot_start_denies_until_it_can) {
    declare_hooked("make", "", "", "");
    cr_assert_eq(unlink(in_site("hooks/make")), 0);
    gateway_start("");
    assert_denied_and_logged("make", "hooks/make");
    site_script("hooks/make", "#!/bin/sh\n");
    assert_success(call("make", ARGUMENTS));
}

Test(hook, it_has_its_own_sandbox_and_nothing_of_the_tools) {
    site_write("rules/limit", "");
    declare_hooked("make",
                   "test ! -e $SITE/data/old && test -z \"$OF_TOOL\" && test -r $SITE/rules/limit "
                   "&& ! touch $SITE/rules/more && test \"$OF_HOOK\" = b",
                   "sandbox: {read: $SITE/rules, env: {OF_HOOK: b}}", "");
    gateway_start("");
    assert_success(call("make", ARGUMENTS));
    assert_error(call("make/hook", "{}"), "UnknownTool");
}

Test(hook, a_tool_with_the_longest_name_can_have_one) {
    const char *name = format("%0128d", 1);
    declare_hooked(name, SAYS("{\"decision\":\"deny\",\"reason\":\"heard\"}"), "",
                   "preview: {command: ls}");
    gateway_start("");
    assert_contains(assert_error(call(name, ARGUMENTS), "GuardrailDenied"), "heard");
}

Test(hook, a_fault_in_a_schema_is_not_repeated_for_the_tools_preview) {
    site_declare("a", "endpoint: {command: cat}\npreview: {command: cat}\nparameters: {properties: "
                      "{n: {type: integr}}}");
    const char *first = strstr(CHECK_CONFIG().err, "a.yaml:");
    cr_assert(first);
    assert_lacks(first + 1, "a.yaml:");
}
