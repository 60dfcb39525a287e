/* A run is stored whenever a call of its turn awaits approval, before anyone is told or anything
 * waits. Until every such call is settled it only repeats them, which is harmless, so a crash or a
 * client that leaves loses nothing. Then what was stored is removed, and only then does it go on.
 */
#include "worker/agent/run.h"
#include "worker/shared/worker.h"

#define FORMAT 1
#define ANY MAX_RUN_STATE_BYTES

/* This and each struct tool_call that follows it are a stored format. */
struct saved {
    uint64_t format, call_count;
    struct run_state state;
    struct slice messages, steps;
};

// clang-format off
#define F(member, limit) FIELD_OF(struct saved, member, limit)
static const struct field saved_layout[] = {
    F(format, FORMAT), F(call_count, MAX_CALLS_AT_ONCE), F(messages, ANY), F(steps, ANY),
    F(state.model, ANY), F(state.intent, ANY), F(state.tags, ANY), F(state.version, ANY),
    F(state.tools, ANY), F(state.failed, ANY),
    F(state.model_calls, ANY_NUMBER), F(state.tool_calls, ANY_NUMBER), F(state.repairs, ANY_NUMBER),
    F(state.input_tokens, ANY_NUMBER), F(state.output_tokens, ANY_NUMBER),
    F(state.step_count, ANY_NUMBER), { 0 },
};
#define C(member, limit) FIELD_OF(struct tool_call, member, limit)
static const struct field call_layout[] = {
    C(id, ANY), C(name, ANY), C(arguments, ANY), C(tool, ANY), C(approval_id, MAX_APPROVAL_ID_BYTES),
    C(error, ERR_COUNT - 1), C(content, ANY), C(summary, ANY), { 0 },
};
// clang-format on

static void proceed(struct run *run) {
    if (run->calls->id.size == 0)
        opening_follow_skill(run, run->calls);
    else
        turn_conclude(run);
}

static void wait_or_end(struct run *run) {
    if (run->order.wait_ms > 0 && !run->has_waited)
        calls_repeat_pending(run);
    else
        agent_pause(run);
}

static void store(struct run *run) {
    scoped(buffer) struct buffer bytes = { 0 };
    record_write(saved_layout,
                 &(struct saved){ FORMAT, run->call_count, run->state, buffer_slice(&run->messages),
                                  buffer_slice(&run->steps) },
                 &bytes);
    for (size_t i = 0; i < run->call_count; i++)
        record_write(call_layout, &run->calls[i], &bytes);
    if (bytes.size > MAX_RUN_STATE_BYTES) {
        agent_fail(run, ERR_TOO_LARGE, "too_long",
                   "a call needs approval, and the run is too long to be kept until then");
        return;
    }
    run->is_stored = true;
    run->has_news = false;
    run->on_settled = wait_or_end;
    agent_restart_clock(run);
    CHANNEL_SEND(supervisor, MSG_PAUSE, run->id, .bytes = buffer_slice(&bytes));
}

static void claim(struct run *run) {
    run->is_stored = false;
    run->on_settled = proceed;
    agent_restart_clock(run);
    CHANNEL_SEND(supervisor, MSG_PROCEED, run->id);
}

void pause_or_proceed(struct run *run) {
    bool must_wait = false;
    for (size_t i = 0; i < run->call_count; i++)
        must_wait |= tool_call_is_pending(&run->calls[i]);
    if (must_wait)
        (run->has_news ? store : wait_or_end)(run);
    else
        (run->is_stored ? claim : proceed)(run);
}

static bool restore(struct run *run, struct slice bytes) {
    struct saved saved;
    if (!record_read(saved_layout, &bytes, &saved) || saved.call_count == 0)
        return false;
    run->state = saved.state;
    buffer_add(&run->messages, saved.messages);
    buffer_add(&run->steps, saved.steps);
    calls_make_room(run, saved.call_count);
    for (size_t i = 0; i < run->call_count; i++)
        if (!record_read(call_layout, &bytes, &run->calls[i]))
            return false;
    return true;
}

void pause_resume(struct run *run, struct slice state) {
    if (restore(run, state))
        calls_repeat_pending(run);
    else
        agent_fail(run, ERR_APPROVAL_STALE, "request",
                   "this run was paused by another version of Toolgate, and cannot be resumed");
}
