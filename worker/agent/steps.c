/* What a run tells its caller, as it goes and at its end. */
#include "common/text.h"
#include "worker/agent/reply.h"
#include "worker/agent/run.h"
#include "worker/shared/worker.h"

#define MAX_SHOWN_BYTES KiB(2)
#define MAX_LINE_BYTES 512
#define MOST_RELAYED 9999

struct step {
    struct buffer json;
    struct buffer line; /* the same, for a person */
};

static struct step step_begin(struct run *run, const char *type) {
    struct step step = { 0 };
    buffer_add_byte(&step.json, '{');
    put_number(&step.json, "step", ++run->state.step_count);
    put_text(&step.json, "type", type);
    return step;
}

/* A client that does not keep up misses events, and still gets every step in the result. Progress
 * must only rise, so what comes between two steps counts in fractions. */
static void tell(struct run *run, struct slice line, struct slice step) {
    scoped(buffer) struct buffer event = { 0 };
    buffer_add_text(&event, "{\"method\":\"notifications/progress\",\"params\":{");
    put_number(&event, "progress", run->state.step_count);
    if (run->relayed > 0)
        buffer_format(&event, ".%04u", run->relayed);
    put_string(&event, "message", utf8_head(line, MAX_LINE_BYTES));
    put_text(&event, "run_id", run->order.run_id);
    if (step.data)
        put_json(&event, "step", step);
    buffer_add_text(&event, "}}");
    if (run->order.flags & OPEN_WANTS_EVENTS && event.size < MAX_CHUNK_BYTES - KiB(1))
        outflow_send_event(&run->outflow, supervisor, run->id, buffer_slice(&event));
}

void steps_relay(struct run *run, const char *tool, struct slice event) {
    struct error ignored;
    if (run->relayed == MOST_RELAYED || event.size == 0 || !span_scan(event, &event, &ignored) ||
        !span_is(span_member(event, "method"), "notifications/progress"))
        return;
    scoped(buffer) struct buffer line = { 0 };
    buffer_format(&line, "%s > ", tool);
    span_unescape(span_member(span_member(event, "params"), "message"), &line);
    run->relayed++;
    tell(run, buffer_slice(&line), (struct slice){ 0 });
}

static void step_end(struct run *run, struct step *step) {
    buffer_add_byte(&step->json, '}');
    json_blank_line_ends(&step->json, 0);
    buffer_add(&run->steps, buffer_slice(&step->json));
    buffer_add_byte(&run->steps, '\n');
    run->relayed = 0;
    tell(run, buffer_slice(&step->line), buffer_slice(&step->json));
    drop_buffer(&step->json);
    drop_buffer(&step->line);
}

void steps_note_offer(struct run *run) {
    struct step step = step_begin(run, "tools");
    put_json(&step.json, "tools", SLICE("["));
    for (size_t i = 0; i < run->offered_count; i++)
        put_text(&step.json, NULL, run->offered[i].alias);
    buffer_add_byte(&step.json, ']');
    buffer_format(&step.line, "offered %zu tool%s", run->offered_count,
                  run->offered_count == 1 ? "" : "s");
    step_end(run, &step);
}

void steps_note_reply(struct run *run, struct slice message, const char *req_id) {
    struct step step = step_begin(run, "model");
    scoped(arena) struct arena arena = { 0 };
    put_unless_empty(&step.json, "text", utf8_head(reply_text(message, &arena), MAX_SHOWN_BYTES));
    put_json(&step.json, "calls", SLICE("["));
    struct span_walk call = span_walk(span_member(message, "tool_calls"));
    for (size_t count = 0; count < MAX_CALLS_AT_ONCE && span_next(&call); count++) {
        struct slice given = span_member(span_member(call.value, "function"), "name");
        struct slice name = utf8_head(reply_string(given, &arena), MAX_NAME_BYTES);
        put_string(&step.json, NULL, name);
        buffer_format(&step.line, "%s%.*s", count ? ", " : "the model calls ", SLICE_ARGS(name));
    }
    buffer_add_byte(&step.json, ']');
    put_text(&step.json, "req_id", req_id);
    if (step.line.size == 0)
        buffer_add_text(&step.line, "the model answers");
    step_end(run, &step);
}

/* A step is passed on inside other JSON, which must not then be nested too deep to be read. */
static void put_arguments(struct slice text, struct buffer *out) {
    struct slice arguments;
    struct error ignored;
    size_t openings = 0;
    if (text.size > MAX_SHOWN_BYTES || !span_scan(text, &arguments, &ignored))
        return;
    for (size_t i = 0; i < arguments.size; i++)
        openings += arguments.data[i] == '[' || arguments.data[i] == '{';
    if (openings <= MAX_JSON_DEPTH - ENVELOPE_DEPTH)
        put_json(out, "arguments", arguments);
}

void steps_note_call(struct run *run, const struct tool_call *call, const char *req_id) {
    struct step step = step_begin(run, "tool");
    struct slice name =
        utf8_head(slice_of(call->tool[0] ? call->tool : call->name), MAX_NAME_BYTES);
    struct slice summary = utf8_head(slice_of(call->summary), MAX_LINE_BYTES);
    const char *status = call->error                  ? "error"
                         : tool_call_is_pending(call) ? answer_status_name(ANSWER_APPROVAL_REQUIRED)
                                                      : answer_status_name(ANSWER_SUCCESS);
    put_string(&step.json, "tool", name);
    put_arguments(call->arguments, &step.json);
    put_text(&step.json, "status", status);
    if (call->error)
        put_text(&step.json, "error_code", error_name(call->error));
    put_unless_empty(&step.json, "approval_id", slice_of(call->approval_id));
    put_unless_empty(&step.json, "summary", summary);
    put_unless_empty(&step.json, "req_id", slice_of(req_id));
    buffer_format(&step.line, "%.*s: ", SLICE_ARGS(name));
    if (tool_call_is_pending(call))
        buffer_format(&step.line, "awaits approval %s", call->approval_id);
    else
        buffer_format(&step.line, "%s%s%.*s", call->error ? error_name(call->error) : status,
                      summary.size ? ": " : "", SLICE_ARGS(summary));
    step_end(run, &step);
}

void steps_put_usage(const struct run *run, struct buffer *out) {
    put_json(out, "usage", SLICE("{"));
    put_number(out, "input_tokens", run->state.input_tokens);
    put_number(out, "output_tokens", run->state.output_tokens);
    put_number(out, "model_calls", run->state.model_calls);
    put_number(out, "tool_calls", run->state.tool_calls);
    buffer_add_byte(out, '}');
}

void steps_put(const struct run *run, size_t most, struct buffer *out) {
    put_json(out, "steps", SLICE("["));
    for (struct slice rest = buffer_slice(&run->steps), step; slice_split(&rest, '\n', &step);)
        if (step.size + rest.size < most)
            put_json(out, NULL, step);
    buffer_add_byte(out, ']');
    steps_put_usage(run, out);
}
