#include "supervisor/backends/command.h"

#include "supervisor/backends/run.h"

struct command {
    struct run run;
    struct call *call;
};

static bool pass_to_entry(struct run *run, const struct message *message, struct error *err) {
    return call_on_backend_message(OWNER_OF(run, struct command, run)->call, message, err);
}

static void on_end(struct run *run, const struct outcome *outcome) {
    call_finish(OWNER_OF(run, struct command, run)->call, outcome);
}

static void start(struct call *call) {
    static const struct run_handlers handlers = { pass_to_entry, on_end };
    struct command *command = call->work = arena_allocate(&call->arena, sizeof *command);
    struct run_order order = run_order_for(call);
    command->call = call;
    run_start(&command->run, &order, &handlers);
}

static void pass_to_worker(struct call *call, const struct message *message) {
    run_send(&((struct command *)call->work)->run, message);
}

static void stop(struct call *call) {
    run_stop(&((struct command *)call->work)->run);
}

const struct service command_service = { start, pass_to_worker, stop };
