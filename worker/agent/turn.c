/* One turn: the model is asked, its reply is appended, and later the results of its calls. */
#include "worker/agent/reply.h"
#include "worker/agent/run.h"
#include "worker/shared/worker.h"

#include <inttypes.h>
#include <stdlib.h>

void turn_add_message(struct run *run, const char *role, struct slice text) {
    put_json(&run->messages, NULL, SLICE("{"));
    put_text(&run->messages, "role", role);
    put_string(&run->messages, "content", text);
    buffer_add_byte(&run->messages, '}');
}

/* False if it has ended the run. */
static bool may_repair(struct run *run, enum error_code code, const char *mistake) {
    if (++run->state.repairs <= run->order.max_repairs)
        return true;
    agent_fail(run, code, "max_repairs",
               "the model was still wrong after %" PRIu64 " repairs (agent.max_repairs): %s",
               run->order.max_repairs, mistake);
    return false;
}

static bool has_room_for(struct run *run, size_t more) {
    if (run->messages.size + run->steps.size + more <= MAX_CONVERSATION_BYTES)
        return true;
    agent_fail(run, ERR_TOO_LARGE, "too_long",
               "the conversation has passed %zu MiB; ask for less at a time",
               MAX_CONVERSATION_BYTES / MiB(1));
    return false;
}

static void set_reply_aside(struct run *run, const char *why) {
    if (!may_repair(run, ERR_INVALID_ARGUMENTS, why))
        return;
    turn_add_message(run, "user",
                     slice_of(arena_format(&run->arena,
                                           "None of your last calls ran: %s. Make fewer or shorter "
                                           "ones.",
                                           why)));
    turn_ask_model(run);
}

static void make_calls(struct run *run, struct slice message, size_t count) {
    reply_append(&run->messages, message);
    calls_make_room(run, count);
    struct tool_call *call = run->calls;
    for (struct span_walk each = span_walk(span_member(message, "tool_calls")); span_next(&each);
         call++) {
        struct slice function = span_member(each.value, "function");
        struct slice name = reply_string(span_member(function, "name"), &run->turn);
        struct slice id = span_member(each.value, "id");
        call->id = arena_keep(&run->turn, span_kind(id) == SPAN_STRING ? id : SLICE("\"\""));
        call->name = strlen(name.data) == name.size ? name.data : "";
        call->arguments = reply_arguments(span_member(function, "arguments"), &run->turn);
    }
    run->state.tool_calls += count;
    calls_begin(run);
}

static uint64_t tokens_in(struct slice usage, const char *key) {
    struct slice number = span_member(usage, key);
    return span_kind(number) == SPAN_NUMBER ? MIN(strtoull(number.data, NULL, 10), UINT32_MAX) : 0;
}

static void act_on(struct run *run, struct slice message, struct slice finish) {
    struct slice refusal = span_member(message, "refusal");
    bool is_cut = span_is(finish, "length");
    size_t count = 0;
    for (struct span_walk each = span_walk(span_member(message, "tool_calls")); span_next(&each);)
        count++;
    if (span_is(finish, "content_filter") ||
        (span_kind(refusal) == SPAN_STRING && !span_is(refusal, "")))
        agent_fail(run, ERR_PROVIDER_DECLINED, "refused", "the model refused to go on");
    else if (count == 0)
        agent_answer(run, reply_text(message, &run->arena), is_cut);
    else if (run->state.model_calls >= run->order.max_steps)
        agent_fail(run, ERR_TOOL_FAILED, "max_steps",
                   "the model had not finished after %" PRIu64
                   " replies (agent.max_steps); the calls of the last did not run",
                   run->state.model_calls);
    else if (is_cut)
        set_reply_aside(run, "the reply ran out of tokens in the middle of its calls");
    else if (count > MAX_CALLS_AT_ONCE)
        set_reply_aside(run, arena_format(&run->arena, "one reply may make at most %d calls",
                                          MAX_CALLS_AT_ONCE));
    else
        make_calls(run, message, count);
}

static void on_refused(struct run *run, const struct outcome *outcome) {
    struct slice error = span_member(span_member(outcome->detail, "body"), "error");
    const char *complaint = reply_string(span_member(error, "message"), &run->arena).data;
    const char *place = reply_string(span_member(error, "param"), &run->arena).data;
    bool blames_request = outcome->error == ERR_INVALID_ARGUMENTS;
    bool adds_nothing = !complaint[0] || strstr(complaint, outcome->message);
    if (blames_request && run->state.model_calls == 0 &&
        offer_make_amends(run, arena_format(&run->arena, "%s %s", place, complaint)))
        turn_ask_model(run);
    else
        agent_fail(run, blames_request ? ERR_PROVIDER_FAILED : outcome->error, "model", "%s%s%s",
                   outcome->message, adds_nothing ? "" : ": ", adds_nothing ? "" : complaint);
}

static void on_reply(struct gate_call *call, const struct message_answer *answer) {
    struct run *run = call->run;
    if (answer->outcome.error) {
        on_refused(run, &answer->outcome);
        return;
    }
    struct slice reply;
    struct error ignored;
    if (!span_scan(buffer_slice(&call->link.result), &reply, &ignored))
        reply = (struct slice){ 0 };
    struct span_walk choice = span_walk(span_member(reply, "choices"));
    if (!span_next(&choice) || span_kind(span_member(choice.value, "message")) != SPAN_OBJECT) {
        agent_fail(run, ERR_PROVIDER_FAILED, "model", "the model's reply has no message");
        return;
    }
    struct slice message = span_member(choice.value, "message");
    run->state.model_calls++;
    run->state.input_tokens += tokens_in(span_member(reply, "usage"), "prompt_tokens");
    run->state.output_tokens += tokens_in(span_member(reply, "usage"), "completion_tokens");
    steps_note_reply(run, message, answer->req_id);
    if (has_room_for(run, message.size))
        act_on(run, message, span_member(choice.value, "finish_reason"));
}

void turn_ask_model(struct run *run) {
    if (!has_room_for(run, 0))
        return;
    struct buffer *body = &run->gate.request;
    body->size = 0;
    buffer_add_byte(body, '{');
    put_text(body, "model", run->state.model);
    put_json(body, "tools", run->state.tools);
    put_json(body, "messages", SLICE("["));
    buffer_add(body, buffer_slice(&run->messages));
    buffer_add_text(body, "]}");
    gate_call_open(&run->gate, run,
                   (struct message_open){ CALL_MODEL, .name = run->state.model, .api = API_CHAT },
                   on_reply);
}

static bool is_a_mistake(const struct tool_call *call) {
    return call->error == ERR_INVALID_ARGUMENTS || call->error == ERR_PARSE ||
           call->error == ERR_UNKNOWN_TOOL;
}

/* A turn that only searches or pages leaves the question open. */
static void report_abandoned(struct run *run) {
    scoped(arena) struct arena arena = { 0 };
    struct strings called = { 0 }, failed = { 0 };
    for (const struct tool_call *call = run->calls; call < run->calls + run->call_count; call++) {
        if (!call->tool[0] || definition_is_the_loops(call->tool))
            continue;
        strings_add(&called, &arena, call->tool);
        if ((is_a_mistake(call) || call->error == ERR_TOOL_FAILED) &&
            !strings_have(failed, call->tool))
            strings_add(&failed, &arena, call->tool);
    }
    if (called.count == 0)
        return;
    struct strings before = strings_of_lines(run->state.failed, &arena);
    for (size_t i = 0; i < before.count; i++)
        if (!strings_have(called, before.items[i]))
            CHANNEL_SEND(supervisor, MSG_ABANDONED, run->id, .tool = before.items[i]);
    run->state.failed = strings_as_lines(failed, &run->arena);
}

void turn_conclude(struct run *run) {
    const struct tool_call *mistaken = NULL;
    for (const struct tool_call *call = run->calls; call < run->calls + run->call_count; call++) {
        put_json(&run->messages, NULL, SLICE("{\"role\":\"tool\""));
        put_json(&run->messages, "tool_call_id", call->id);
        put_string(&run->messages, "content", call->content);
        buffer_add_byte(&run->messages, '}');
        mistaken = mistaken ?: is_a_mistake(call) ? call : NULL;
    }
    report_abandoned(run);
    if (!mistaken)
        run->state.repairs = 0;
    if (!mistaken || may_repair(run, mistaken->error, mistaken->summary))
        turn_ask_model(run);
}
