#include "worker/agent/run.h"

#include "common/map.h"
#include "worker/shared/assignment.h"
#include "worker/shared/timers.h"
#include "worker/shared/worker.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_STEPS_IN_AN_ERROR KiB(24)

static struct map runs;

void agent_collect(struct run *run) {
    if (!run->is_withdrawn || run->open_calls > 0)
        return;
    drop_gate_call(&run->gate);
    calls_forget(run);
    drop_buffer(&run->messages);
    drop_buffer(&run->steps);
    drop_buffer(&run->result);
    drop_arena(&run->arena);
    free(run);
}

static void halt(struct run *run) {
    run->is_over = true;
    ev_timer_stop(EV_DEFAULT, &run->deadline);
}

/* The supervisor withdraws every run, even one that we have ended, and ends its calls. */
static void withdraw(struct run *run) {
    halt(run);
    run->is_withdrawn = true;
    map_remove(&runs, MAP_KEY(run->id));
    agent_collect(run);
}

static void send_ending(struct run *run) {
    if (run->outcome.message &&
        ending_send(run->id, &run->outflow, buffer_slice(&run->result), run->outcome))
        run->outcome.message = NULL;
}

/* `detail` is an object without its closing brace. */
static void end(struct run *run, enum error_code code, const char *message, struct buffer *detail) {
    put_text(detail, "run_id", run->order.run_id);
    buffer_add_byte(detail, '}');
    halt(run);
    run->outcome = (struct outcome){ code, arena_copy_text(&run->arena, message),
                                     arena_keep(&run->arena, buffer_slice(detail)), "" };
    send_ending(run);
}

void agent_fail(struct run *run, enum error_code code, const char *reason, const char *format,
                ...) {
    scoped(buffer) struct buffer message = { 0 };
    va_list args;
    va_start(args, format);
    buffer_vformat(&message, format, args);
    va_end(args);
    scoped(buffer) struct buffer detail = { 0 };
    buffer_add_byte(&detail, '{');
    put_text(&detail, "reason", reason);
    steps_put(run, MAX_STEPS_IN_AN_ERROR, &detail);
    end(run, code, buffer_text(&message), &detail);
}

/* A skill's result is mostly read by a model, which is spared its steps. */
void agent_answer(struct run *run, struct slice answer, bool is_cut) {
    buffer_add_byte(&run->result, '{');
    put_string(&run->result, "answer", answer);
    if (is_cut)
        put_bool(&run->result, "out_of_tokens", true);
    if (run->order.skill[0])
        steps_put_usage(run, &run->result);
    else
        steps_put(run, SIZE_MAX, &run->result);
    buffer_add_byte(&run->result, '}');
    scoped(buffer) struct buffer detail = { 0 };
    buffer_add_byte(&detail, '{');
    end(run, ERR_NONE,
        arena_format(&run->arena, "answered after %" PRIu64 " calls of tools",
                     run->state.tool_calls),
        &detail);
}

static void put_terms(const struct tool_call *call, struct buffer *out) {
    static const char *const keys[] = { "approval_id", "expires_at", "ran_before", "reason" };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (span_member(call->detail, keys[i]).data)
            put_json(out, keys[i], span_member(call->detail, keys[i]));
}

static void put_approvals(const struct run *run, struct buffer *out) {
    put_json(out, "approvals", SLICE("["));
    for (const struct tool_call *call = run->calls; call < run->calls + run->call_count; call++) {
        if (!tool_call_is_pending(call))
            continue;
        put_json(out, NULL, SLICE("{"));
        put_terms(call, out);
        put_text(out, "tool", call->tool);
        put_json(out, "preview", call->preview);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
}

/* A skill answers as any tool that awaits approval does. */
void agent_pause(struct run *run) {
    const struct tool_call *first = run->calls;
    while (!tool_call_is_pending(first))
        first++;
    if (run->order.skill[0]) {
        buffer_add(&run->result, first->preview);
    } else {
        buffer_add_text(&run->result, "{\"answer\":null");
        put_approvals(run, &run->result);
        steps_put(run, SIZE_MAX, &run->result);
        buffer_add_byte(&run->result, '}');
    }
    scoped(buffer) struct buffer detail = { 0 };
    buffer_add_byte(&detail, '{');
    put_terms(first, &detail);
    end(run, ERR_NONE, arena_format(&run->arena, "%s %s", first->tool, first->summary), &detail);
}

static void on_deadline(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct run *run = OWNER_OF(timer, struct run, deadline);
    agent_fail(run, ERR_TIMEOUT, "timeout",
               "the run took over %" PRIu64 " ms (%s), and was stopped; its steps stand",
               run->order.timeout_ms,
               run->order.skill[0] ? "the skill's timeout_ms" : "agent.timeout_ms");
}

void agent_restart_clock(struct run *run) {
    timer_restart(&run->deadline,
                  seconds_of(run->order.timeout_ms + (run->is_stored ? run->order.wait_ms : 0)));
}

void agent_on_run(const struct message *message) {
    const struct message_run *order = &message->run;
    struct run *run = allocate(sizeof *run);
    struct message kept = *message;
    kept.run.request = kept.run.state = SLICE("");
    run->id = message->id;
    run->order = message_keep(&kept, &run->arena).run;
    run->is_stored = order->state.size > 0;
    map_put(&runs, MAP_KEY(run->id), run);
    ev_init(&run->deadline, on_deadline);
    agent_restart_clock(run);
    if (run->is_stored)
        pause_resume(run, arena_keep(&run->arena, order->state));
    else
        opening_begin(run, arena_keep(&run->arena, order->request));
}

bool agent_on_message(const struct message *message, struct error *err) {
    struct run *run = map_get(&runs, MAP_KEY(message->id));
    if (!run)
        return true;
    if (message->type == MSG_CANCEL) {
        withdraw(run);
    } else if (message->type == MSG_CREDIT && outflow_credit(&run->outflow, message->number)) {
        send_ending(run);
    } else if (message->type == MSG_TURN && run->on_settled) {
        void (*next)(struct run *) = take(run->on_settled);
        if (!run->is_over)
            next(run);
    } else {
        return fail(err, ERR_PROTOCOL, "%s came out of turn", message_rules[message->type].name);
    }
    return true;
}
