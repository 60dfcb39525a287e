/* The calls of one reply: each goes through the gate at once, and its answer becomes text. */
#include "common/listing.h"
#include "common/skill_call.h"
#include "common/text.h"
#include "worker/agent/run.h"

#define TOOLS_TO_FIND 5
#define NEAR_MATCHES 3
#define MAX_QUOTED_BYTES 512

void calls_forget(struct run *run) {
    for (size_t i = 0; i < run->call_count; i++)
        drop_gate_call(&run->calls[i].gate);
    drop_arena(&run->turn);
    run->calls = NULL;
    run->call_count = 0;
}

void calls_make_room(struct run *run, size_t count) {
    calls_forget(run);
    run->calls = arena_allocate(&run->turn, count * sizeof *run->calls);
    run->call_count = count;
    for (size_t i = 0; i < count; i++)
        run->calls[i] = (struct tool_call){ .gate.run = run, .tool = "", .approval_id = "" };
}

static struct tool_call *call_of(struct gate_call *gate) {
    return OWNER_OF(gate, struct tool_call, gate);
}

static void count_answer(struct run *run) {
    if (--run->unanswered == 0)
        pause_or_proceed(run);
}

static void add_failure(const struct tool_call *call, const struct outcome *outcome,
                        struct buffer *text) {
    struct slice errors = span_member(outcome->detail, "errors");
    buffer_format(text, "Error: %s: %s", error_name(outcome->error), outcome->message);
    if (errors.data)
        buffer_format(text, "\n%.*s", SLICE_ARGS(errors));
    if (outcome->error == ERR_PARSE)
        buffer_format(text, "\nThe arguments must be one JSON object. They began: %.*s",
                      SLICE_ARGS(utf8_head(call->arguments, MAX_QUOTED_BYTES)));
    if (outcome->error == ERR_OUTCOME_UNKNOWN)
        buffer_add_text(text, "\nIt may have taken effect. Find out before you repeat it.");
}

static void add_result(struct slice data, const struct outcome *outcome, struct buffer *text) {
    if (span_kind(data) == SPAN_STRING)
        span_unescape(data, text);
    else if (span_kind(data) > SPAN_NULL)
        buffer_add(text, data);
    struct slice result_id = span_member(outcome->detail, "result_id");
    if (text->size == 0)
        buffer_add_text(text, "Done, with no output.");
    if (span_member(outcome->detail, "truncated").data)
        buffer_format(text, "\n\n[Cut short: %s%s%.*s]", outcome->message,
                      result_id.data ? ", with the result_id " : "", SLICE_ARGS(result_id));
}

static void note_answer(struct tool_call *call, const struct message_answer *answer,
                        struct buffer *content) {
    struct run *run = call->gate.run;
    call->error = answer->outcome.error;
    call->summary = arena_copy_text(&run->turn, answer->outcome.message);
    call->content = arena_keep(&run->turn, buffer_slice(content));
    run->has_news = true;
    steps_note_call(run, call, answer->req_id);
}

static void on_near_matches(struct gate_call *gate, const struct message_answer *answer) {
    struct tool_call *call = call_of(gate);
    scoped(buffer) struct buffer text = { 0 };
    buffer_add(&text, call->content);
    struct slice rest = answer->outcome.error ? SLICE("") : buffer_slice(&gate->link.result);
    const char *before = "\nNear matches: ";
    for (struct listing tool; listing_next(&rest, &tool); before = ", ")
        buffer_format(&text, "%s%s", before, tool.alias);
    buffer_add_text(&text, "\n" SEARCH_TOOLS " finds tools, and gives their parameters.");
    call->content = arena_keep(&gate->run->turn, buffer_slice(&text));
    count_answer(gate->run);
}

static void search_for_words(struct tool_call *call, struct slice query, uint64_t limit,
                             gate_answered *then) {
    offer_write_search(call->gate.run, query, limit, &call->gate.request);
    gate_call_open(&call->gate, call->gate.run, (struct message_open){ .kind = CALL_SEARCH }, then);
}

static void await_approval(struct tool_call *call, const struct message_answer *answer,
                           struct slice preview) {
    struct run *run = call->gate.run;
    scoped(buffer) struct buffer id = { 0 };
    span_unescape(span_member(answer->outcome.detail, "approval_id"), &id);
    call->detail = arena_keep(&run->turn, answer->outcome.detail);
    call->preview = arena_keep(&run->turn, preview.data ? preview : SLICE("{}"));
    call->summary = arena_copy_text(&run->turn, answer->outcome.message);
    if (slice_is(buffer_slice(&id), call->approval_id))
        return;
    call->approval_id = arena_copy(&run->turn, buffer_slice(&id));
    run->has_waited = false;
    note_answer(call, answer, &(struct buffer){ 0 });
}

static void on_called(struct gate_call *gate, const struct message_answer *answer) {
    struct tool_call *call = call_of(gate);
    const struct outcome *outcome = &answer->outcome;
    struct slice data;
    struct error ignored;
    if (!span_scan_envelope(buffer_slice(&gate->link.result), &data, &ignored))
        data = (struct slice){ 0 };
    call->tool = arena_copy_text(&gate->run->turn, answer->tool);
    if (!outcome->error && answer->status == ANSWER_APPROVAL_REQUIRED) {
        await_approval(call, answer, data);
        count_answer(gate->run);
        return;
    }
    scoped(buffer) struct buffer text = { 0 };
    if (outcome->error)
        add_failure(call, outcome, &text);
    else
        add_result(data, outcome, &text);
    call->approval_id = "";
    note_answer(call, answer, &text);
    if (outcome->error == ERR_UNKNOWN_TOOL && call->name[0])
        search_for_words(call, slice_of(call->name), NEAR_MATCHES, on_near_matches);
    else
        count_answer(gate->run);
}

static void open_call(struct tool_call *call, uint64_t wait_ms) {
    call->gate.request.size = 0;
    buffer_add(&call->gate.request, call->arguments);
    gate_call_open(&call->gate, call->gate.run,
                   (struct message_open){ CALL_TOOL, .name = call->name,
                                          .flags = call->gate.run->order.flags & OPEN_WANTS_EVENTS,
                                          .approval_id = call->approval_id, .wait_ms = wait_ms },
                   on_called);
}

static void on_found(struct gate_call *gate, const struct message_answer *answer) {
    scoped(buffer) struct buffer text = { 0 };
    if (answer->outcome.error)
        add_failure(call_of(gate), &answer->outcome, &text);
    else
        definitions_add_found(buffer_slice(&gate->link.result), &text);
    note_answer(call_of(gate), answer, &text);
    count_answer(gate->run);
}

/* Of a call of one of the loop's own tools, which has no schema at the gate. */
static void turn_down(struct tool_call *call, const char *key) {
    scoped(memory) char *why = text_format("$.%s: is required, as a string", key);
    struct message_answer answer = { .outcome = { ERR_INVALID_ARGUMENTS, .message = why },
                                     .req_id = "" };
    scoped(buffer) struct buffer text = { 0 };
    add_failure(call, &answer.outcome, &text);
    note_answer(call, &answer, &text);
    call->gate.run->unanswered--;
}

static void aim_at_own_skill(struct tool_call *call, struct slice arguments) {
    static const char *const keys[] = { "file", "script", "arguments", "input" };
    struct run *run = call->gate.run;
    scoped(buffer) struct buffer json = { 0 };
    buffer_add_byte(&json, '{');
    put_json(&json, "task", run->state.intent);
    if (run->state.version.size > 0)
        put_json(&json, "version", run->state.version);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (span_kind(span_member(arguments, keys[i])) > SPAN_NULL)
            put_json(&json, keys[i], span_member(arguments, keys[i]));
    buffer_add_byte(&json, '}');
    call->name = run->order.skill;
    call->arguments = arena_keep(&run->turn, buffer_slice(&json));
}

/* Some models write the inner arguments as a string. */
static void aim_at_named_tool(struct tool_call *call, struct slice name, struct slice inner) {
    struct arena *arena = &call->gate.run->turn;
    scoped(buffer) struct buffer spare = { 0 };
    call->name = memchr(name.data, '\0', name.size) ? "" : arena_copy(arena, name);
    call->arguments = span_kind(inner) <= SPAN_NULL ? SLICE("{}")
                      : span_kind(inner) == SPAN_STRING
                          ? arena_keep(arena, span_characters(inner, &spare))
                          : inner;
}

/* Absent if they are no JSON, which the gate will then say. */
static struct slice scanned_arguments(const struct tool_call *call) {
    struct slice arguments;
    struct error ignored;
    return span_scan(call->arguments, &arguments, &ignored) ? arguments : (struct slice){ 0 };
}

static void unwrap_skill_call(struct tool_call *call) {
    struct arena *arena = &call->gate.run->turn;
    scoped(buffer) struct buffer name = { 0 };
    scoped(buffer) struct buffer spare = { 0 };
    buffer_add_text(&name, call->name);
    struct slice arguments = skill_call_unwrap(&name, scanned_arguments(call), &spare);
    if (spare.size > 0 && strlen(buffer_text(&name)) == name.size) {
        call->name = arena_copy(arena, buffer_slice(&name));
        call->arguments = arena_keep(arena, arguments);
    }
}

/* The member that a call of one of the loop's own tools must have; NULL for any other. */
static const char *key_needed_by(const struct tool_call *call) {
    bool has_skill = call->gate.run->order.skill[0];
    return !strcmp(call->name, SEARCH_TOOLS)                    ? "query"
           : !strcmp(call->name, CALL_ANY_TOOL)                 ? "name"
           : has_skill && !strcmp(call->name, READ_SKILL_FILE)  ? "file"
           : has_skill && !strcmp(call->name, RUN_SKILL_SCRIPT) ? "script"
                                                                : NULL;
}

static void begin(struct tool_call *call) {
    scoped(buffer) struct buffer spare = { 0 };
    if (call->arguments.size == 0)
        call->arguments = SLICE("{}");
    const char *key = key_needed_by(call);
    struct slice arguments = scanned_arguments(call);
    struct slice needed = key ? span_member(arguments, key) : (struct slice){ 0 };
    if (key && span_kind(needed) != SPAN_STRING) {
        turn_down(call, key);
        return;
    }
    if (strcmp(call->name, SEARCH_TOOLS) == 0) {
        search_for_words(call, span_characters(needed, &spare), TOOLS_TO_FIND, on_found);
        return;
    }
    if (strcmp(call->name, CALL_ANY_TOOL) == 0)
        aim_at_named_tool(call, span_characters(needed, &spare),
                          span_member(arguments, "arguments"));
    else if (key)
        aim_at_own_skill(call, arguments);
    unwrap_skill_call(call);
    open_call(call, 0);
}

void calls_begin(struct run *run) {
    run->unanswered = run->call_count + 1;
    for (size_t i = 0; i < run->call_count; i++)
        begin(&run->calls[i]);
    count_answer(run);
}

/* Naming its approval makes a repeat harmless: one that has run only gives its outcome again. */
void calls_repeat_pending(struct run *run) {
    run->has_waited = true;
    run->unanswered = 1;
    for (struct tool_call *call = run->calls; call < run->calls + run->call_count; call++) {
        if (tool_call_is_pending(call)) {
            run->unanswered++;
            open_call(call, run->order.wait_ms);
        }
    }
    count_answer(run);
}
