/* A run that pauses for an approval, and the worker that could lie about it. */
#include "common/files.h"
#include "tests/support/agent_steps.h"
#include "tests/support/nodes.h"
#include "tests/support/wire.h"

#include <signal.h>
#include <unistd.h>

#define DANGEROUS "dangerous: true\napply: rerun\n"
#define BOTH STEP(CALL("safe", "{}") "," CALL("deed", "{}")) DONE

static struct mock_model start_with_deeds(const char *settings) {
    declare_counted("safe", "adds_labels: [untrusted]\n");
    declare_counted("deed", DANGEROUS);
    declare_counted("other", DANGEROUS);
    return start_with_model("openai", settings);
}

static void decide(const char *decision, const char *id) {
    assert_done(TOOLGATE("approval", decision, id));
}

static bool has_paused_runs(void) {
    return store_sql("SELECT count(*) FROM grants WHERE kind = 'run' AND length(body) > 0")[0] !=
           '0';
}

/* Asking may itself turn the waiting call away, which is then made again. */
static bool is_held_by(int *waiting, struct reply paused) {
    if (*waiting >= 0 && raw_is_readable(*waiting, 0))
        drop_fd(waiting);
    if (*waiting < 0)
        *waiting = run_streamed(
            format("{'run_id':'%s','wait_ms':60000}", text_at(paused.json, "result.run_id")));
    return strstr(resume_as(NULL, paused).body, "another call is resuming");
}

Test(agent_pause, it_resumes_once_for_its_own_caller_across_a_restart) {
    struct mock_model mock = start_with_deeds("");
    struct reply paused = run_script(mock, BOTH);
    const char *approval = assert_waits(paused);
    cr_assert_str_eq(text_at(paused.json, "result.approvals.0.tool"), "deed");
    cr_assert_str_eq(assert_waits(resume_as(NULL, paused)), approval);
    assert_error(resume_as(key_with_scopes("stranger", "*"), paused), "ApprovalStale");
    assert_error(resume_as(session_of(NULL, "{}"), paused), "ApprovalStale");

    int waiting = -1;
    EVENTUALLY(is_held_by(&waiting, paused));
    cr_assert_eq(gateway_stop(), 0);
    close(waiting);
    gateway_start(NULL);
    decide("approve", approval);
    cr_assert_eq(times_run("deed"), 0);
    struct reply resumed = resume_as(NULL, paused);
    cr_assert_str_eq(assert_answered(resumed), "done");
    assert_has(resumed, "'model_calls':2,'tool_calls':2");
    cr_assert_str_eq(told(mock, 1), "ran\n");
    assert_error(resume_as(NULL, paused), "ApprovalStale");
    cr_assert(times_run("deed") == 1 && times_run("safe") == 1);
    EVENTUALLY(!has_paused_runs());
}

Test(agent_pause, the_model_hears_each_decision_and_a_caller_may_wait_for_them) {
    struct mock_model mock = start_with_deeds("");
    script(mock, STEP(CALL("deed", "{}") "," CALL("other", "{}")) DONE);
    struct reply paused = run_as(NULL, "{'intent':'go'}");
    decide("approve", text_at(paused.json, "result.approvals.0.approval_id"));
    paused = run_as(NULL, "{'intent':'go'}");
    cr_assert_str_eq(text_at(paused.json, "result.approvals.0.tool"), "other");
    assert_done(TOOLGATE("approval", "deny", assert_waits(paused), "--reason", "not today"));
    assert_answered(resume_as(NULL, paused));
    assert_contains(told(mock, 1), "ApprovalDenied");
    assert_contains(told(mock, 1), "not today");
    cr_assert(times_run("deed") == 1 && times_run("other") == 0);

    script(mock, STEP(CALL("deed", "{}")) DONE);
    int fd = run_streamed("{'intent':'wait','wait_ms':60000}");
    const char *events = raw_await(fd, "\"approval_id\"");
    decide("approve",
           format("%.16s", strstr(events, "awaits approval ") + strlen("awaits approval ")));
    raw_await(fd, "\"answer\":\"done\"");
    close(fd);
    cr_assert_eq(times_run("deed"), 2);
}

Test(agent_pause, an_approval_expires_and_so_does_a_paused_run) {
    struct mock_model mock = start_with_deeds("approval: {expires_ms: 200}\n");
    script(mock, BOTH);
    assert_answered(run_as(NULL, "{'intent':'go','wait_ms':60000}"));
    assert_contains(told(mock, 1), "has expired");

    site_configure(format("%sagent: {resume_ms: 300}\n", model_settings_of(mock, "openai")));
    assert_done(TOOLGATE("reload"));
    struct reply paused = run_script(mock, BOTH);
    decide("approve", assert_waits(paused));
    EVENTUALLY(!has_paused_runs());
    assert_error(resume_as(NULL, paused), "ApprovalStale");
    cr_assert_eq(times_run("deed"), 0);
}

Test(agent_pause, a_stored_run_counts_only_as_it_was_signed_and_keeps_its_labels) {
    declare_echo("mail", "");
    struct mock_model mock =
        start_with_deeds("rules: [{tools: [mail], labels: [untrusted], then: deny}]\n");
    struct reply kept = run_script(mock, BOTH);
    script(mock, STEP(CALL("other", "{}")) DONE);
    struct reply altered = run_as(NULL, "{'intent':'alter me'}");
    decide("approve", assert_waits(kept));
    decide("approve", assert_waits(altered));
    cr_assert_eq(gateway_stop(), 0);
    store_sql("UPDATE grants SET body = CAST(body || 'x' AS BLOB) WHERE kind = 'run' AND "
              "instr(body, CAST('alter me' AS BLOB)); DELETE FROM grants WHERE kind = 'labels'");
    gateway_start(NULL);
    assert_error(resume_as(NULL, altered), "ApprovalStale");
    assert_contains(gateway_log(), "was not written by this gateway");
    assert_success(call("mail", "{}"));
    script(mock, STEP(CALL("mail", "{}")) DONE);
    assert_answered(resume_as(NULL, kept));
    assert_contains(told(mock, 1), "PermissionDenied");
}

static struct message_answer answer_to_call(struct wire *worker, uint64_t id, uint64_t run) {
    WIRE_SEND(worker, MSG_OPEN, id, .open = { CALL_LIST, ENTRY_AGENT, .parent = run });
    return wire_await(worker, MSG_ANSWER).answer;
}

static void assert_killed_for(struct wire *worker, const char *reason) {
    wire_await_hangup(worker);
    drop_wire(worker);
    EVENTUALLY(strstr(gateway_log(), format("killing agent: %s", reason)));
}

Test(agent_pause, the_worker_acts_only_for_runs_that_it_was_handed_and_that_still_stand) {
    gateway_start_replaceable("");
    assert_error(run_as(NULL, "{'intent':'start the worker'}"), "UnknownModel");
    struct wire worker = wire_as_worker("agent");
    int client = run_streamed("{'intent':'go'}");
    struct message order = wire_await(&worker, MSG_RUN);
    cr_assert_null(memmem(worker.fields.data, worker.fields.size, gateway.agent_key, 16));
    cr_assert_eq(answer_to_call(&worker, 1, order.id).outcome.error, ERR_NONE);
    close(client);
    wire_await(&worker, MSG_CANCEL);
    cr_assert_eq(answer_to_call(&worker, 2, order.id).outcome.error, ERR_CANCELLED);

    /* One caller may fill half of the room for paused runs. */
    static char state[MAX_RUN_STATE_BYTES];
    for (int i = 0; i < 9; i++) {
        client = run_streamed(format("{'intent':'%d'}", i));
        order = wire_await(&worker, MSG_RUN);
        WIRE_SEND(&worker, MSG_PAUSE, order.id, .bytes = { state, sizeof state });
        if (i < 8)
            wire_await(&worker, MSG_TURN);
        else
            raw_await(client, "too many runs are paused");
        close(client);
    }

    client = run_streamed("{'intent':'go'}");
    order = wire_await(&worker, MSG_RUN);
    WIRE_SEND(&worker, MSG_OPEN, 3, .open = { CALL_LIST, ENTRY_AGENT, .parent = order.id + 1 });
    assert_killed_for(&worker, "it spoke of a run that was not handed to it");
    raw_await(client, "OutcomeUnknown");
    close(client);

    worker = wire_as_worker("agent");
    int clients[129];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = run_streamed("{'intent':'go'}");
        if (i + 1 < COUNT_OF(clients))
            order = wire_await(&worker, MSG_RUN);
    }
    raw_await(clients[128], "too many runs are under way");
    WIRE_SEND(&worker, MSG_OPEN, 1,
              .open = { CALL_CREATE_SESSION, ENTRY_AGENT, .parent = order.id });
    assert_killed_for(&worker, "it opened a call in another entry's name");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        close(clients[i]);
}

Test(agent_pause, one_caller_may_pause_256_runs) {
    gateway_start_replaceable("");
    run_as(NULL, "{'intent':'start the worker'}");
    scoped(wire) struct wire worker = wire_as_worker("agent");
    for (int i = 0; i <= 256; i++) {
        scoped(fd) int client = run_streamed(format("{'intent':'%d'}", i));
        WIRE_SEND(&worker, MSG_PAUSE, wire_await(&worker, MSG_RUN).id, .bytes = SLICE("state"));
        if (i < 256)
            wire_await(&worker, MSG_TURN);
        else
            raw_await(client, "too many runs are paused");
    }
}

Test(agent_pause, a_run_ends_with_its_credential) {
    declare_entry_tools();
    site_declare("nap", "endpoint: {command: [sleep, '1']}");
    struct mock_model mock = start_with_model("openai", "");
    script(mock, STEP(CALL("nap", "{}")) DONE);
    assert_error(run_as(session_of(NULL, "{'ttl_ms':900}"), "{'intent':'go'}"), "Unauthenticated");
    size_t asked = json_array_size(mock_model_requests(mock));
    cr_assert_leq(asked, 1);

    script(mock, STEP(CALL("waiter", "{'name':'a'}")) DONE);
    int fd = run_streamed("{'intent':'go'}");
    waiter_await("a");
    assert_done(TOOLGATE("key", "revoke", "agent"));
    raw_await(fd, "\"error\"");
    close(fd);
    cr_assert_eq(json_array_size(mock_model_requests(mock)), asked + 1);
}

Test(agent_pause, a_worker_that_does_not_keep_the_time_has_it_kept_for_it) {
    gateway_start_replaceable("agent: {timeout_ms: 1}\n");
    run_as(NULL, "{'intent':'start the worker'}");
    scoped(wire) struct wire worker = wire_as_worker("agent");
    assert_contains(assert_error(run_as(NULL, "{'intent':'go'}"), "Timeout"),
                    "did not end in time");
}

Test(agent_pause, it_resumes_on_another_node_when_its_own_is_lost_and_only_once) {
    declare_counted("safe", "");
    declare_counted("deed", DANGEROUS);
    struct mock_model mock = mock_model_start("p");
    struct node_under_test *nodes = nodes_start(3, model_settings_of(mock, "openai"));
    struct reply paused = run_script(mock, BOTH);
    node_end(&nodes[0], SIGKILL);
    DO_ON(&nodes[1], "approval", "approve", assert_waits(paused));
    use_node(&nodes[2]);
    cr_assert_str_eq(assert_answered(resume_as(NULL, paused)), "done");
    use_node(&nodes[1]);
    assert_error(resume_as(NULL, paused), "ApprovalStale");
    cr_assert(times_run("deed") == 1 && times_run("safe") == 1);
}
