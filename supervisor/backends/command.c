/* The first attempt streams, under the worker's own credit. For any other, the request comes from
 * what was kept of it, and the entry's credit from us. */
#include "supervisor/backends/command.h"

#include "supervisor/backends/backend.h"
#include "supervisor/routing/retry.h"

struct command {
    struct run run;
    struct call *call;
    char *kept; /* room for the whole request; NULL if it will not be sent again */
    size_t kept_size;
    bool is_replayed;
    struct outflow replay;
};

static void replay_more(struct command *command) {
    struct run *run = &command->run;
    if (run->stage != RUN_IDLE)
        outflow_send(&command->replay, run->backend->channel, run->id,
                     (struct slice){ command->kept, command->kept_size });
}

static void ask_for_the_rest(struct call *call) {
    struct message credit = { MSG_CREDIT, .number = call->request.in_flight };
    struct error err;
    if (call->request_left > 0 && credit.number > 0) {
        bool is_within UNUSED = call_on_backend_message(call, &credit, &err);
    }
}

static bool pass_to_entry(struct run *run, const struct message *message, struct error *err) {
    struct command *command = OWNER_OF(run, struct command, run);
    if (message->type != MSG_CREDIT && !command->is_replayed)
        drop_memory(&command->kept); /* after output there is no other attempt */
    if (message->type != MSG_CREDIT || !command->is_replayed)
        return call_on_backend_message(command->call, message, err);
    if (!outflow_credit(&command->replay, message->number))
        return call_overran(message, err);
    replay_more(command);
    return true;
}

static void attempt(struct call *call);

static void on_end(struct run *run, const struct outcome *outcome) {
    struct command *command = OWNER_OF(run, struct command, run);
    struct call *call = command->call;
    if (!retry_later(call, run, outcome, true, attempt)) {
        call_finish(call, retry_last_word(call, run, outcome));
        return;
    }
    command->is_replayed = true;
    ask_for_the_rest(call);
}

static void attempt(struct call *call) {
    static const struct run_handlers handlers = { pass_to_entry, on_end };
    struct command *command = call->work;
    struct run_order order = retry_next_order(call);
    command->replay = (struct outflow){ 0 };
    if (run_start(&command->run, &order, &handlers) && command->is_replayed)
        replay_more(command);
}

static void start(struct call *call) {
    struct command *command = call->work = arena_allocate(&call->arena, sizeof *command);
    command->call = call;
    if (retry_is_possible(call))
        command->kept = reallocate(NULL, call->request_size + 1, 1);
    attempt(call);
}

static void pass_to_worker(struct call *call, const struct message *message) {
    struct command *command = call->work;
    if (message->type == MSG_DATA && command->kept) {
        memcpy(command->kept + command->kept_size, message->bytes.data, message->bytes.size);
        command->kept_size += message->bytes.size;
    }
    if (message->type == MSG_DATA && command->is_replayed) {
        ask_for_the_rest(call);
        replay_more(command);
    } else {
        run_send(&command->run, message);
    }
}

static void stop(struct call *call) {
    struct command *command = call->work;
    run_stop(&command->run);
    drop_memory(&command->kept);
}

const struct service command_service = { start, pass_to_worker, stop };
