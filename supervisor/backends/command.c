#include "supervisor/backends/command.h"

#include "sandbox/pool/lease.h"
#include "supervisor/backends/exec_link.h"
#include "supervisor/registry/registry.h"

#include <inttypes.h>

/* For exec to shape and send a result, once the command has ended. */
#define SHAPING_PATIENCE_MS 30000

enum command_stage {
    STAGE_QUEUED,
    STAGE_BUILDING,
    STAGE_RUNNING,
    STAGE_SHAPING
};

struct command {
    struct call *call;
    enum command_stage stage;
    struct turn turn;
    struct lease *lease;
    ev_timer deadline;
    bool exited_well;
    bool exec_has_finished;
};

bool command_can_start(const struct tool *tool, struct error *err) {
    const char *name = tool->declared->name;
    if (!tool->declared->enabled)
        return fail(err, ERR_TOOL_OFFLINE, "'%s' is disabled", name);
    if (!exec_link_channel())
        return fail(err, ERR_OVERLOADED, "the worker that runs commands is restarting; try again");
    /* What a cancelled call sent stays queued, though the gate no longer counts it. */
    if (channel_backlog(exec_link_channel()) > MiB(64))
        return fail(err, ERR_OVERLOADED,
                    "the worker that runs commands is not keeping up; try again");
    if (tool->lane->waiting >= MAX_WAITING_CALLS)
        return fail(err, ERR_OVERLOADED, "%d calls are already waiting for '%s'; try again",
                    MAX_WAITING_CALLS, name);
    return true;
}

static void on_deadline(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct command *command = OWNER_OF(timer, struct command, deadline);
    struct call *call = command->call;
    const struct declaration *tool = call->tool->declared;
    switch (command->stage) {
    case STAGE_QUEUED:
        call_fail(call, ERR_OVERLOADED,
                  "'%s' was busy with other calls for %" PRIu64
                  " ms, so this one did not run; try again",
                  tool->name, tool->timeout_ms);
        break;
    case STAGE_BUILDING:
        call_fail(call, ERR_TIMEOUT,
                  "no sandbox was ready within %" PRIu64 " ms, so '%s' did not run",
                  tool->timeout_ms, tool->name);
        break;
    case STAGE_RUNNING:
        call_fail(call, ERR_TIMEOUT, "'%s' did not finish within %" PRIu64 " ms, and was killed",
                  tool->name, tool->timeout_ms);
        break;
    case STAGE_SHAPING:
        call_fail(call, ERR_OUTCOME_UNKNOWN, "'%s' ran, but its result never came", tool->name);
        break;
    }
}

static void enter_stage(struct command *command, enum command_stage stage) {
    uint64_t ms =
        stage == STAGE_SHAPING ? SHAPING_PATIENCE_MS : command->call->tool->declared->timeout_ms;
    command->stage = stage;
    command->deadline.repeat = (double)ms / 1000;
    ev_timer_again(EV_DEFAULT, &command->deadline);
}

static void on_sandbox_ready(void *owner) {
    struct command *command = owner;
    struct message message = { .type = MSG_SANDBOX,
                               .id = command->call->id,
                               .sandbox.secrets = command->call->tool->secrets };
    if (!lease_take_pipes(command->lease, message.fds))
        return;
    channel_send(exec_link_channel(), &message);
    enter_stage(command, STAGE_RUNNING);
}

static void on_sandbox_ended(void *owner, const struct lease_ending *ending) {
    struct command *command = owner;
    struct call *call = command->call;
    const struct declaration *tool = call->tool->declared;
    if (ending->failure.code == ERR_OUTCOME_UNKNOWN && command->stage == STAGE_RUNNING) {
        call_fail(call, ERR_OUTCOME_UNKNOWN, "%s", ending->failure.message);
        return;
    }
    if (ending->failure.code != ERR_NONE) {
        call_fail(call, ERR_TOOL_OFFLINE, "'%s' cannot start: %s", tool->name,
                  ending->failure.message);
        return;
    }
    command->exited_well =
        ending->how.signal == 0 &&
        memchr(tool->ok_exit_codes.data, (int)ending->how.exit_status, tool->ok_exit_codes.size);
    CHANNEL_SEND(exec_link_channel(), MSG_SANDBOX_ENDED, call->id, .sandbox_ended = ending->how);
    lease_release(take(command->lease));
    turn_end(&command->turn);
    enter_stage(command, STAGE_SHAPING);
}

static void on_turn(struct turn *turn) {
    static const struct lease_handlers handlers = { on_sandbox_ready, on_sandbox_ended };
    struct command *command = OWNER_OF(turn, struct command, turn);
    struct call *call = command->call;
    struct plan *plan = tool_plan(call->tool, call->registry);
    if (!plan) {
        call_fail(call, ERR_TOOL_OFFLINE, "'%s' cannot start: %s", call->tool->declared->name,
                  call->tool->problem);
        return;
    }
    enter_stage(command, STAGE_BUILDING);
    command->lease = lease_request(plan, call->caller->session, &handlers, command);
    on_sandbox_ready(command);
}

static void start(struct call *call) {
    struct command *command = call->work = arena_allocate(&call->arena, sizeof *command);
    *command = (struct command){ .call = call, .turn.on_granted = on_turn };
    ev_init(&command->deadline, on_deadline);

    /* MCP has no way to mark a result as cut, so there it takes the operator's word. */
    const struct declaration *tool = call->tool->declared;
    bool may_cut = call->entry != ENTRY_MCP || tool->max_result_bytes_is_set;
    CHANNEL_SEND(exec_link_channel(), MSG_START, call->id,
                 .start = { .generation = call->registry->generation,
                            .index = (uint64_t)(call->tool - call->registry->tools),
                            .flags = call->flags,
                            .size = call->request_size,
                            .max_result_bytes = may_cut ? tool->max_result_bytes : 0 });
    if (turn_request(&command->turn, call->tool->lane))
        on_turn(&command->turn);
    else
        enter_stage(command, STAGE_QUEUED);
}

static void pass_to_exec(struct call *call, const struct message *message) {
    struct message passed = *message;
    passed.id = call->id;
    channel_send(exec_link_channel(), &passed);
}

static void stop(struct call *call) {
    struct command *command = call->work;
    ev_timer_stop(EV_DEFAULT, &command->deadline);
    lease_release(take(command->lease));
    turn_end(&command->turn);
    if (!command->exec_has_finished && exec_link_channel())
        CHANNEL_SEND(exec_link_channel(), MSG_CANCEL, call->id);
}

const struct service command_service = { start, pass_to_exec, stop };

static bool exec_may_report(enum error_code code) {
    return code == ERR_NONE || code == ERR_PARSE || code == ERR_INVALID_ARGUMENTS ||
           code == ERR_TOO_LARGE || code == ERR_TOOL_FAILED || code == ERR_OVERLOADED ||
           code >= ERR_INTERNAL;
}

bool command_on_exec_message(const struct message *message, struct error *err) {
    struct call *call = call_find(message->id);
    if (!call_has_existed(message->id) || (call && call->service != &command_service))
        return fail(err, ERR_PROTOCOL, "it spoke of a call that was not handed to it");
    if (!call || call->state != CALL_RUNNING)
        return true;
    if (message->type != MSG_END)
        return call_on_backend_message(call, message, err);

    struct command *command = call->work;
    if (!exec_may_report(message->end.error) || (!message->end.error && !command->exited_well))
        return fail(err, ERR_PROTOCOL, "it reported an outcome that the call did not have");
    command->exec_has_finished = true;
    call_finish(call, &message->end);
    return true;
}

static bool is_command(const struct call *call, const void *unused UNUSED) {
    return call->service == &command_service;
}

static bool may_have_run(const struct call *call, const void *unused UNUSED) {
    return is_command(call, NULL) && ((const struct command *)call->work)->stage >= STAGE_RUNNING;
}

void command_on_exec_lost(void) {
    calls_finish_where(may_have_run, NULL,
                       &(struct error){ ERR_OUTCOME_UNKNOWN,
                                        .message = "the worker that runs commands died; this one "
                                                   "was killed, and may have taken effect" });
    calls_finish_where(
        is_command, NULL,
        &(struct error){ ERR_OVERLOADED, .message = "the worker that runs commands died before "
                                                    "this one ran; try again" });
}
