/* Skills whose driver is the agent loop. */
#include "tests/support/agent_steps.h"

#define DRIVEN "skills:\n  driver: agent\n"

static const char *answer_of(struct reply reply) {
    return text_at(assert_success(reply), "answer");
}

Test(agent_skill, it_is_followed_with_its_scripts_in_the_sandbox_and_within_its_session) {
    write_skill("job", "Work hard.\n");
    skill_file("job", "notes.txt", "a note");
    skill_file("job", "look.sh", "echo \"$1\"; cat $SITE/secret 2>&1; true");
    skill_file("job", "long.sh", "seq 20000");
    site_write("secret", "hidden");
    write_skill("looker", "");
    write_skill("scoped", "");
    declare_echo("reader", "read_only: true\n");
    declare_counted("writer", "");
    struct mock_model mock = start_with_model(
        "openai", DRIVEN "  overrides:\n"
                         "    job: {session: {tools: [reader]}}\n"
                         "    looker: {session: {read_only: true}, adds_labels: [seen]}\n"
                         "    scoped: {session: {scopes: ['tools:writer']}}\n"
                         "rules: [{tools: [reader], labels: [seen], then: deny}]\n");
    cr_assert(json_is_false(at(TOOLGATE("tool", "show", "skill_job", "--json").json, "read_only")));
    assert_denied(session_of(NULL, "{'read_only':true}"), "skill_job", "{'task':'go'}");
    assert_success(call_as(session_of(NULL, "{'read_only':true}"), "skill_looker", TASK));
    script(mock, STEP(CALL("read_skill_file", "{'file':'notes.txt'}") "," CALL(
                     "run_skill_script",
                     "{'script':'look.sh','arguments':['hello']}") "," CALL("writer", "{}")) DONE);
    cr_assert_str_eq(answer_of(call("skill_job", TASK)), "done");
    assert_contains(told(mock, 6), "Work hard.");
    cr_assert_str_eq(told(mock, 5), "go");
    assert_contains(told(mock, 3), "a note");
    assert_contains(told(mock, 2), "hello");
    assert_lacks(told(mock, 2), "hidden");
    assert_contains(told(mock, 1), "PermissionDenied");
    cr_assert_str_eq(offered(mock), "reader search_tools call_tool context_loader read_skill_file "
                                    "run_skill_script ");
    assert_error(call("skill_job", JSON("{'task':'go','script':'look.sh'}")), "InvalidArguments");
    assert_error(call_as(key_with_scopes("mute", "tools:*"), "skill_job", TASK),
                 "PermissionDenied");
    assert_contains(TOOLGATE("tool", "test", "skill_job", "--params", TASK).out, "echo: go");

    script(mock,
           STEP(CALL("run_skill_script", "{'script':'long.sh'}")) "{'hold':'head','calls':[" CALL(
               "reader", "{}") "]}");
    size_t asked = json_array_size(mock_model_requests(mock));
    struct pending_call *pending = call_begin(NULL, "skill_job", TASK);
    mock_model_await(mock, "holding");
    cr_assert_eq(json_array_size(mock_model_requests(mock)), asked + 2);
    script(mock, format(STEP(CALL("context_loader", "{'result_id':'%.24s'}")) DONE,
                        strstr(told(mock, 1), "result_id \"") + strlen("result_id \"")));
    mock_model_release(mock);
    assert_success(call_wait(pending));
    assert_contains(told(mock, 1), "next_offset");

    script(mock, STEP(CALL("reader", "{}") "," CALL("writer", "{}")) DONE);
    assert_success(call("skill_scoped", TASK));
    assert_contains(told(mock, 2), "PermissionDenied");
    cr_assert_eq(times_run("writer"), 1);
    script(mock, STEP(CALL("reader", "{}") "," CALL("writer", "{}")) DONE);
    assert_success(call("skill_looker", TASK));
    assert_contains(told(mock, 2), "PermissionDenied");
    assert_contains(told(mock, 1), "this session is read-only");

    site_configure(DRIVEN "  overrides: {job: {result_processor: [cat]}}\n");
    assert_contains(CHECK_CONFIG().err, "no 'result_processor' is given");
}

Test(agent_skill, nesting_is_bounded_and_a_pause_within_a_skill_resumes_through_its_callers) {
    write_skill("ping", "");
    write_skill("pong", "");
    write_skill("risky", "");
    declare_counted("deed", "dangerous: true\napply: rerun\n");
    struct mock_model mock = start_with_model(
        "openai", DRIVEN "  max_depth: 2\n  overrides: {risky: {dangerous: true}}\n");
    script(mock, STEP(CALL("invoke_skill", "{'name':'pong','task':'a'}"))
                     STEP(CALL("skill_ping", "{'task':'b'}")) DONE "," DONE);
    assert_success(call("skill_ping", TASK));
    assert_contains(text_at(at(mock_model_requests(mock), "2"), "raw"), "nest at most 2 deep");

    struct reply paused = run_script(mock, STEP(CALL("skill_ping", "{'task':'a'}"))
                                               STEP(CALL("skill_pong", "{'task':'b'}"))
                                                   STEP(CALL("deed", "{}")) DONE "," DONE "," DONE);
    assert_done(TOOLGATE("approval", "approve", assert_waits(paused)));
    cr_assert_eq(gateway_stop(), 0);
    gateway_start(NULL);
    assert_answered(resume_as(NULL, paused));
    cr_assert_eq(times_run("deed"), 1);
    cr_assert_eq(json_array_size(mock_model_requests(mock)), 4 + 6);

    const char *approval = assert_waits(call("skill_risky", TASK));
    cr_assert_eq(json_array_size(mock_model_requests(mock)), 10);
    assert_done(TOOLGATE("approval", "approve", approval));
    cr_assert_str_eq(answer_of(call("skill_risky", TASK)), "echo: go");
    assert_error(
        ask_as(NULL, "call_tool",
               format("{'tool':'skill_risky','arguments':{'task':'go'},'approval_id':'%s'}",
                      approval)),
        "ApprovalStale");

    script(mock, STEP(CALL("deed", "{}")) DONE);
    assert_contains(mcp_call(MCP_CLIENT(0), "skill_ping", TASK).body, "approval_id");
}
