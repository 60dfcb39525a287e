#include "supervisor/backends/run.h"

#include "sandbox/pool/lease.h"
#include "sandbox/rehearsal/rehearsal.h"
#include "supervisor/backends/exec_link.h"
#include "supervisor/clock.h"

#include <inttypes.h>

/* For exec to check arguments, or to shape and send a result. */
#define EXEC_PATIENCE_MS 30000
#define MAX_EXEC_BACKLOG_BYTES MiB(64)

static struct map runs;
static uint64_t last_id;

struct run_order run_order_for(const struct call *call) {
    /* MCP has no way to mark a result as cut, so there it takes the operator's word; and its
     * clients refuse a result that a cut has taken out of its schema. */
    const struct declaration *tool = call->tool->declared;
    bool may_cut =
        call->entry != ENTRY_MCP || (tool->max_result_bytes_is_set && !tool->output_schema);
    return (struct run_order){ .tool = call->tool,
                               .registry = call->registry,
                               .session = call->caller->session,
                               .flags = call->flags,
                               .size = call->request_size,
                               .max_result_bytes = may_cut ? tool->max_result_bytes : 0 };
}

bool run_can_start(const struct tool *tool, struct error *err) {
    const char *name = tool->declared->name;
    if (!tool->declared->enabled)
        return fail(err, ERR_TOOL_OFFLINE, "'%s' is disabled", name);
    if (!exec_link_channel())
        return fail(err, ERR_OVERLOADED, "the worker that runs commands is restarting; try again");
    /* What a cancelled call sent stays queued, though the gate no longer counts it. */
    if (channel_backlog(exec_link_channel()) > MAX_EXEC_BACKLOG_BYTES)
        return fail(err, ERR_OVERLOADED,
                    "the worker that runs commands is not keeping up; try again");
    if (tool->lane->waiting >= MAX_WAITING_CALLS)
        return fail(err, ERR_OVERLOADED, "%d calls are already waiting for '%s'; try again",
                    MAX_WAITING_CALLS, name);
    return true;
}

static void release(struct run *run) {
    run->stage = RUN_IDLE;
    map_remove(&runs, MAP_KEY(run->id));
    ev_timer_stop(EV_DEFAULT, &run->deadline);
    lease_release(take(run->lease));
    turn_end(&run->turn);
}

void run_stop(struct run *run) {
    if (run->stage == RUN_IDLE)
        return;
    release(run);
    if (exec_link_channel())
        CHANNEL_SEND(exec_link_channel(), MSG_CANCEL, run->id);
}

/* Yields false. */
PRINTF(3, 4) static bool end_with(struct run *run, enum error_code code, const char *format, ...) {
    scoped(buffer) struct buffer message = { 0 };
    va_list args;
    va_start(args, format);
    buffer_vformat(&message, format, args);
    va_end(args);
    run_stop(run);
    run->handlers->on_end(run, &(struct outcome){ code, buffer_text(&message), .log = "" });
    return false;
}

static const char *name_of(const struct run *run) {
    return run->order.tool->declared->name;
}

static void on_deadline(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct run *run = OWNER_OF(timer, struct run, deadline);
    const char *name = name_of(run);
    uint64_t ms = run->order.tool->declared->timeout_ms;
    switch (run->stage) {
    case RUN_IDLE: break;
    case RUN_PREPARING:
        end_with(run, ERR_OVERLOADED, "the arguments were not checked in time; try again");
        break;
    case RUN_QUEUED:
        end_with(run, ERR_OVERLOADED,
                 "'%s' was busy with other calls for %" PRIu64
                 " ms, so this one did not run; try again",
                 name, ms);
        break;
    case RUN_BUILDING:
        end_with(run, ERR_TIMEOUT,
                 "no sandbox was ready within %" PRIu64 " ms, so '%s' did not run", ms, name);
        break;
    case RUN_RUNNING:
        end_with(run, ERR_TIMEOUT, "'%s' did not finish within %" PRIu64 " ms, and was killed",
                 name, ms);
        break;
    case RUN_SHAPING:
        end_with(run, ERR_OUTCOME_UNKNOWN, "'%s' ran, but its result never came", name);
        break;
    }
}

static void enter_stage(struct run *run, enum run_stage stage) {
    bool awaits_exec = stage == RUN_PREPARING || stage == RUN_SHAPING;
    uint64_t ms = awaits_exec ? EXEC_PATIENCE_MS : run->order.tool->declared->timeout_ms;
    run->stage = stage;
    run->deadline.repeat = (double)ms / 1000;
    ev_timer_again(EV_DEFAULT, &run->deadline);
}

static void on_sandbox_ready(void *owner) {
    struct run *run = owner;
    struct message message = { .type = MSG_SANDBOX,
                               .id = run->id,
                               .sandbox.secrets = run->order.tool->secrets };
    if (!lease_take_pipes(run->lease, message.fds))
        return;
    channel_send(exec_link_channel(), &message);
    enter_stage(run, RUN_RUNNING);
}

static void note_overlay_refusal(struct run *run, const char *phrase) {
    if (run->order.rehearsal)
        snprintf(run->overlay_refusal, sizeof run->overlay_refusal, "%s", phrase ? phrase : "");
}

static void on_sandbox_ended(void *owner, const struct lease_ending *ending) {
    struct run *run = owner;
    const struct error *failure = &ending->failure;
    note_overlay_refusal(run, ending->how.overlay_refusal);
    if (failure->code == ERR_OUTCOME_UNKNOWN || failure->code == ERR_INVALID_ARGUMENTS) {
        end_with(run, failure->code, "%s", failure->message);
        return;
    }
    if (failure->code != ERR_NONE) {
        end_with(run, ERR_TOOL_OFFLINE, "'%s' cannot start: %s", name_of(run), failure->message);
        return;
    }
    struct slice ok = run->order.tool->declared->ok_exit_codes;
    run->exited_well =
        !ending->how.signal && memchr(ok.data, (int)ending->how.exit_status, ok.size);
    CHANNEL_SEND(exec_link_channel(), MSG_SANDBOX_ENDED, run->id, .sandbox_ended = ending->how);
    lease_release(take(run->lease));
    turn_end(&run->turn);
    enter_stage(run, RUN_SHAPING);
}

static bool take_sandbox(struct run *run) {
    static const struct lease_handlers handlers = { on_sandbox_ready, on_sandbox_ended };
    struct plan *plan = tool_plan(run->order.tool, run->order.registry);
    if (!plan)
        return end_with(run, ERR_TOOL_OFFLINE, "'%s' cannot start: %s", name_of(run),
                        run->order.tool->problem);
    scoped(plan) struct plan *rehearsal = NULL;
    if (run->order.rehearsal) {
        struct error err;
        run->began_ns = clock_unix_ns();
        plan = rehearsal = rehearsal_prepare(plan, run->order.rehearsal, &err);
        if (!plan) {
            note_overlay_refusal(run, err.code == ERR_TOOL_FAILED ? err.message : "");
            return end_with(run, err.code, "%s", err.message);
        }
    }
    enter_stage(run, RUN_BUILDING);
    run->lease = lease_request(plan, run->order.session, &handlers, run);
    on_sandbox_ready(run);
    return true;
}

static void on_turn(struct turn *turn) {
    take_sandbox(OWNER_OF(turn, struct run, turn));
}

bool run_start(struct run *run, const struct run_order *order,
               const struct run_handlers *handlers) {
    *run = (struct run){ *order, handlers, .turn.on_granted = on_turn };
    struct error err;
    if (!run_can_start(order->tool, &err))
        return end_with(run, err.code, "%s", err.message);
    run->id = ++last_id;
    map_put(&runs, MAP_KEY(run->id), run);
    ev_init(&run->deadline, on_deadline);
    CHANNEL_SEND(exec_link_channel(), MSG_START, run->id,
                 .start = { .generation = order->tool->generation,
                            .index = order->tool->index,
                            .flags = order->flags,
                            .size = order->size,
                            .max_result_bytes = order->max_result_bytes,
                            .only_prepares = order->only_prepares });
    enter_stage(run, order->only_prepares ? RUN_PREPARING : RUN_QUEUED);
    return order->only_prepares || !turn_request(&run->turn, order->tool->lane) ||
           take_sandbox(run);
}

static bool exec_may_report(const struct run *run, enum error_code code) {
    if (code == ERR_NONE)
        return run->exited_well || run->order.only_prepares;
    return code == ERR_PARSE || code == ERR_INVALID_ARGUMENTS || code == ERR_TOO_LARGE ||
           code == ERR_TOOL_FAILED || code == ERR_OVERLOADED || code >= ERR_INTERNAL;
}

bool runs_on_exec_message(const struct message *message, struct error *err) {
    if (message->id == 0 || message->id > last_id)
        return fail(err, ERR_PROTOCOL, "it spoke of a call that was not handed to it");
    struct run *run = map_get(&runs, MAP_KEY(message->id));
    if (!run)
        return true;
    if (message->type != MSG_END)
        return run->handlers->on_message(run, message, err);
    if (!exec_may_report(run, message->end.error))
        return fail(err, ERR_PROTOCOL, "it reported an outcome that the call did not have");
    release(run);
    run->handlers->on_end(run, &message->end);
    return true;
}

/* From the start each time, since ending one run may end another. */
void runs_on_exec_lost(void) {
    for (struct run *run; (run = map_next(&runs, &(size_t){ 0 }));) {
        if (run->stage >= RUN_RUNNING)
            end_with(run, ERR_OUTCOME_UNKNOWN,
                     "the worker that runs commands died; this one was killed, and may have taken "
                     "effect");
        else
            end_with(run, ERR_OVERLOADED,
                     "the worker that runs commands died before this one ran; try again");
    }
}
