/* The adapter for local commands. Each run gets a sandbox, and only the sandbox is believed about
 * how it ended. */
#include "common/json/write.h"
#include "sandbox/pool/lease.h"
#include "sandbox/rehearsal/rehearsal.h"
#include "supervisor/advice/refusals.h"
#include "supervisor/backends/exec_link.h"
#include "supervisor/clock.h"

#include <inttypes.h>

static bool is_ready(struct backend *backend, const struct tool *tool UNUSED, struct error *err) {
    return backend->channel ||
           fail(err, ERR_OVERLOADED, "the worker that runs commands is restarting; try again");
}

static void on_deadline(struct run *run) {
    const char *name = run_name(run);
    uint64_t ms = run->order.tool->declared->timeout_ms;
    run->is_our_failure = run->stage != RUN_RUNNING;
    if (run->stage == RUN_BUILDING)
        run_fail(run, ERR_TIMEOUT,
                 "no sandbox was ready within %" PRIu64 " ms, so '%s' did not run", ms, name);
    else if (run->stage == RUN_RUNNING)
        run_fail(run, ERR_TIMEOUT, "'%s' did not finish within %" PRIu64 " ms, and was killed",
                 name, ms);
    else if (run->stage == RUN_SHAPING)
        run_fail(run, ERR_OUTCOME_UNKNOWN, "'%s' ran, but its result never came", name);
    else
        run_fail_unstarted(run);
}

static void enter_stage(struct run *run, enum run_stage stage) {
    bool awaits_exec = stage == RUN_PREPARING || stage == RUN_SHAPING;
    run_enter_stage(run, stage, awaits_exec ? WORKER_PATIENCE_MS : run_timeout_ms(run));
}

static void on_sandbox_ready(void *owner) {
    struct run *run = owner;
    struct message message = { .type = MSG_SANDBOX, .id = run->id };
    if (!lease_take_pipes(run->lease, message.fds))
        return;
    channel_send(exec_backend.channel, &message);
    enter_stage(run, RUN_RUNNING);
}

static void note_overlay_refusal(struct run *run, const char *phrase) {
    if (run->order.rehearsal)
        snprintf(run->overlay_refusal, sizeof run->overlay_refusal, "%s", phrase ? phrase : "");
}

static struct evidence *evidence_of(struct run *run) {
    return run->order.lesson ?: &run->evidence;
}

static const struct evidence *gather_evidence(struct run *run) {
    if (run->lease)
        evidence_add(evidence_of(run), run->lease, NULL);
    return evidence_of(run);
}

static void on_sandbox_ended(void *owner, const struct lease_ending *ending) {
    struct run *run = owner;
    const struct error *failure = &ending->failure;
    note_overlay_refusal(run, ending->how.overlay_refusal);
    if (failure->code == ERR_OUTCOME_UNKNOWN || failure->code == ERR_INVALID_ARGUMENTS) {
        run->is_our_failure = true;
        run_fail(run, failure->code, "%s", failure->message);
        return;
    }
    if (failure->code != ERR_NONE) {
        run_fail(run, ERR_TOOL_OFFLINE, "'%s' cannot start" FOR_THE_OPERATOR "%s", run_name(run),
                 failure->message);
        return;
    }
    struct slice ok = run->order.tool->declared->ok_exit_codes;
    run->exited_well =
        !ending->how.signal && memchr(ok.data, (int)ending->how.exit_status, ok.size);
    run->has_crashed = ending->how.signal != 0;
    evidence_add(evidence_of(run), run->lease, ending);
    CHANNEL_SEND(exec_backend.channel, MSG_SANDBOX_ENDED, run->id, .sandbox_ended = ending->how);
    lease_release(take(run->lease));
    turn_end(&run->turn);
    drop_driver_pass(&run->pass);
    enter_stage(run, RUN_SHAPING);
}

static struct plan *plan_for(struct run *run) {
    if (run->order.lesson)
        return run->evidence.plan = plan_derive(run->order.lesson->plan);
    struct plan *plan = tool_plan(run->order.tool, run->order.registry);
    if (plan && run->pass.session)
        return run->evidence.plan = driver_pass_plan(&run->pass, plan);
    return plan ? run->evidence.plan =
                      refusals_choose_plan(run->order.tool, plan, run->order.is_test)
                : NULL;
}

static bool take_sandbox(struct run *run) {
    static const struct lease_handlers handlers = { on_sandbox_ready, on_sandbox_ended };
    struct plan *plan = plan_for(run);
    if (!plan)
        return run_fail(run, ERR_TOOL_OFFLINE, "'%s' cannot start" FOR_THE_OPERATOR "%s",
                        run_name(run), run->order.tool->problem);
    scoped(plan) struct plan *rehearsal = NULL;
    if (run->order.rehearsal) {
        struct error err;
        run->began_ns = clock_unix_ns();
        plan = rehearsal = rehearsal_prepare(plan, run->order.rehearsal, &err);
        if (!plan) {
            note_overlay_refusal(run, err.code == ERR_TOOL_FAILED ? err.message : "");
            return run_fail(run, err.code, "%s", err.message);
        }
    }
    enter_stage(run, RUN_BUILDING);
    run->lease = lease_request(plan, run->order.session, &handlers, run);
    const struct caller *caller = run->order.caller;
    lease_attribute(run->lease,
                    &(struct attribution){ caller ? caller->name : NULL,
                                           caller ? caller->session : run->order.session,
                                           run->order.req_id[0] ? run->order.req_id : NULL });
    on_sandbox_ready(run);
    return true;
}

static void on_turn(struct run *run) {
    take_sandbox(run);
}

static bool start(struct run *run, struct message *start) {
    const struct run_order *order = &run->order;
    scoped(buffer) struct buffer with_token = { 0 };
    struct error err;
    enter_stage(run, order->only_prepares ? RUN_PREPARING : RUN_QUEUED);
    if (!order->only_prepares && !driver_pass_issue(&run->pass, order->tool->declared,
                                                    order->caller, order->registry->config, &err))
        return run_fail(run, err.code, "%s", err.message);
    start->start.secrets = driver_pass_secrets(&run->pass, order->tool->secrets, &with_token);
    channel_send(exec_backend.channel, start);
    return order->only_prepares ||
           !turn_request(&run->turn, order->tool->lane, &exec_backend.road) || take_sandbox(run);
}

static bool accepts(struct run *run, const struct message *message) {
    if (message->type != MSG_END)
        return true;
    enum error_code code = message->end.error;
    if (code == ERR_NONE)
        return run->exited_well || run->order.only_prepares;
    return code == ERR_PARSE || code == ERR_INVALID_ARGUMENTS || code == ERR_TOO_LARGE ||
           code == ERR_TOOL_FAILED || code == ERR_OVERLOADED || code >= ERR_INTERNAL;
}

static void on_worker_lost(struct run *run) {
    if (run->stage >= RUN_RUNNING)
        run_fail(run, ERR_OUTCOME_UNKNOWN,
                 "the worker that runs commands died; this one was killed, and may have taken "
                 "effect");
    else
        run_fail(run, ERR_OVERLOADED,
                 "the worker that runs commands died before this one ran; try again");
}

static const char *why_unrehearsed(const struct tool *tool) {
    return policy_reaches_out(&tool->declared->policy) && !tool->preview
               ? "The command has `network` or `sockets`, whose effects no dry run can hold back, "
                 "so it was not run."
               : NULL;
}

static void describe(const struct tool *tool, const struct prepared_call *prepared,
                     struct buffer *json) {
    put_json(json, "command", SLICE("["));
    put_text(json, NULL, tool->declared->program);
    if (prepared->words.size > strlen("[]"))
        put_json(json, NULL, slice_after(prepared->words, 1));
    else
        buffer_add_byte(json, ']');
}

static enum health health(const struct tool *tool, const char **why) {
    *why = tool->problem;
    return tool->problem ? HEALTH_OFFLINE : HEALTH_READY;
}

const struct adapter exec_adapter = { .is_ready = is_ready,
                                      .start = start,
                                      .on_turn = on_turn,
                                      .accepts = accepts,
                                      .on_deadline = on_deadline,
                                      .on_worker_lost = on_worker_lost,
                                      .gather_evidence = gather_evidence,
                                      .health = health,
                                      .probe = exec_probe,
                                      .stop_probe = exec_stop_probe,
                                      .why_unrehearsed = why_unrehearsed,
                                      .describe = describe };
