/* Deltas are only a head start: a finished item holds everything, and some servers send no more. */
#include "worker/shared/dialects/responses/responses.h"

#include "common/bounds.h"
#include "common/text.h"

struct notes {
    size_t finished_items;
};

/* A message can have both text and a refusal. */
static uint64_t key_of(uint64_t index, enum llm_part_kind kind) {
    return index * 2 + (kind == LLM_REFUSAL);
}

static struct draft *draft_of(struct answer *answer, uint64_t index, enum llm_part_kind kind) {
    return answer_find_or_open(answer, key_of(index, kind), kind);
}

static struct slice joined(struct arena *arena, struct slice parts, const char *key,
                           struct slice between) {
    scoped(buffer) struct buffer text = { 0 };
    for (struct span_walk walk = span_walk(parts); span_next(&walk);) {
        if (text.size > 0)
            buffer_add(&text, between);
        buffer_add(&text, inside_of(span_member(walk.value, key)));
    }
    return quote_inside(arena, buffer_slice(&text));
}

struct slice responses_thinking_text(struct arena *arena, struct slice summary,
                                     struct slice content) {
    struct slice text = joined(arena, summary, "text", SLICE("\\n\\n"));
    return has_text(text) ? text : joined(arena, content, "text", SLICE(""));
}

static void finish_text(struct answer *answer, uint64_t index, enum llm_part_kind kind,
                        struct slice content) {
    scoped(arena) struct arena scratch = { 0 };
    struct slice text = joined(&scratch, content, kind == LLM_TEXT ? "text" : "refusal", SLICE(""));
    if (!has_text(text) && !answer_find(answer, key_of(index, kind)))
        return;
    struct draft *draft = draft_of(answer, index, kind);
    answer_top_up(answer, draft, text);
    draft->is_closed = true;
}

static void finish_message(struct answer *answer, uint64_t index, struct slice item) {
    struct slice content = span_member(item, "content");
    finish_text(answer, index, LLM_TEXT, content);
    finish_text(answer, index, LLM_REFUSAL, content);
    for (struct span_walk walk = span_walk(content); span_next(&walk);)
        answer_omit_any(answer, span_member(walk.value, "annotations"), SLICE("\"annotations\""));
}

static void finish_reasoning(struct answer *answer, uint64_t index, struct slice item) {
    struct slice id, summary, content, encrypted;
    PICK_MEMBERS(item, MEMBER("id", &id, A_STRING), MEMBER("summary", &summary, AN_ARRAY),
                 MEMBER("content", &content, AN_ARRAY),
                 MEMBER("encrypted_content", &encrypted, A_STRING));
    scoped(arena) struct arena scratch = { 0 };
    struct draft *draft = draft_of(answer, index, LLM_THINKING);
    answer_top_up(answer, draft, responses_thinking_text(&scratch, summary, content));
    answer_seal(answer, draft, LLM_ENCRYPTED, encrypted);
    if (draft->part.seal)
        draft->part.id = answer_keep(answer, id);
    draft->is_closed = true;
}

static struct draft *name_call(struct answer *answer, uint64_t index, struct slice item) {
    struct draft *call = draft_of(answer, index, LLM_CALL);
    answer_name_call(answer, call, span_member(item, "call_id"), span_member(item, "name"));
    return call;
}

static void finish_call(struct answer *answer, uint64_t index, struct slice item) {
    struct slice arguments, input, status;
    PICK_MEMBERS(item, MEMBER("arguments", &arguments, A_STRING), MEMBER("input", &input, A_STRING),
                 MEMBER("status", &status, A_STRING));
    scoped(arena) struct arena scratch = { 0 };
    struct draft *call = name_call(answer, index, item);
    answer_top_up(answer, call, input.data ? custom_as_arguments(&scratch, input) : arguments);
    call->is_closed = !span_is(status, "incomplete");
}

static void finish_item(struct answer *answer, uint64_t index, struct slice item) {
    struct slice type = span_member(item, "type");
    if (span_is(type, "message"))
        finish_message(answer, index, item);
    else if (span_is(type, "reasoning"))
        finish_reasoning(answer, index, item);
    else if (span_is(type, "function_call") || span_is(type, "custom_tool_call"))
        finish_call(answer, index, item);
    else if (has_text(span_member(item, "call_id")) || span_is(type, "mcp_approval_request"))
        answer_fail(answer, "the model asks for a \"%.*s\", which this API cannot carry",
                    SLICE_ARGS(utf8_head(inside_of(type), MAX_NAME_BYTES)));
    else
        answer_omit(answer, type);
}

bool responses_note_outcome(struct answer *answer, struct slice response) {
    struct slice usage, error, status;
    PICK_MEMBERS(response, MEMBER("usage", &usage, AN_OBJECT), MEMBER("status", &status, A_STRING),
                 MEMBER("error", &error, AN_OBJECT | A_STRING));
    openai_read_usage(usage, &answer->reply.usage);
    if (error.data || span_is(status, "failed"))
        answer_fail_as_told(answer, response);
    return !answer->fault.status;
}

bool responses_is_last_event(struct slice type) {
    return span_is(type, "response.completed") || span_is(type, "response.incomplete");
}

static void finish_response(struct answer *answer, struct slice response, bool is_last_event) {
    if (!responses_note_outcome(answer, response))
        return;
    struct slice id, model, output, status, details;
    PICK_MEMBERS(response, MEMBER("id", &id, A_STRING), MEMBER("model", &model, A_STRING),
                 MEMBER("output", &output, AN_ARRAY), MEMBER("status", &status, A_STRING),
                 MEMBER("incomplete_details", &details, AN_OBJECT));
    answer_begin(answer, id, model);
    const struct notes *notes = answer_notes(answer, sizeof *notes);
    size_t index = 0;
    for (struct span_walk walk = span_walk(output); !answer->fault.status && span_next(&walk);
         index++)
        if (index >= notes->finished_items)
            finish_item(answer, index, walk.value);
    if (span_is(span_member(details, "reason"), "content_filter"))
        answer->reply.stop = LLM_REFUSED;
    else if (span_is(status, "incomplete"))
        answer->reply.stop = LLM_OUT_OF_TOKENS;
    else if (status.data ? span_is(status, "completed") : is_last_event || output.data)
        answer->reply.stop = LLM_FINISHED;
    answer_end(answer);
}

void responses_read_reply(struct answer *answer, struct slice body) {
    finish_response(answer, body, false);
}

static bool add_delta(struct answer *answer, struct slice type, uint64_t index,
                      struct slice delta) {
    static const struct {
        const char *type;
        enum llm_part_kind kind;
    } deltas[] = {
        { "response.output_text.delta", LLM_TEXT },
        { "response.function_call_arguments.delta", LLM_CALL },
        { "response.reasoning_summary_text.delta", LLM_THINKING },
        { "response.reasoning_text.delta", LLM_THINKING },
        { "response.refusal.delta", LLM_REFUSAL },
    };
    for (size_t i = 0; i < COUNT_OF(deltas); i++)
        if (span_is(type, deltas[i].type)) {
            answer_add(answer, draft_of(answer, index, deltas[i].kind), delta);
            return true;
        }
    return false;
}

void responses_read_event(struct answer *answer, struct slice event) {
    struct slice type, number, delta, item, response, paragraph;
    PICK_MEMBERS(event, MEMBER("type", &type, A_STRING), MEMBER("output_index", &number, A_NUMBER),
                 MEMBER("delta", &delta, A_STRING), MEMBER("item", &item, AN_OBJECT),
                 MEMBER("response", &response, AN_OBJECT),
                 MEMBER("summary_index", &paragraph, A_NUMBER));
    struct notes *notes = answer_notes(answer, sizeof *notes);
    uint64_t index = number.data ? count_of(number) : notes->finished_items;
    if (add_delta(answer, type, index, delta))
        return;
    if (span_is(type, "response.output_item.added")) {
        if (span_is(span_member(item, "type"), "function_call"))
            name_call(answer, index, item);
    } else if (span_is(type, "response.output_item.done")) {
        finish_item(answer, index, item);
        notes->finished_items++;
    } else if (span_is(type, "response.reasoning_summary_part.added") && count_of(paragraph)) {
        answer_add(answer, draft_of(answer, index, LLM_THINKING), SLICE("\"\\n\\n\""));
    } else if (span_is(type, "response.created")) {
        answer_begin(answer, span_member(response, "id"), span_member(response, "model"));
    } else if (responses_is_last_event(type)) {
        finish_response(answer, response, true);
    } else if (span_is(type, "response.failed") || span_is(type, "error")) {
        responses_fail(answer, response, event);
    }
}

void responses_fail(struct answer *answer, struct slice response, struct slice event) {
    if (responses_note_outcome(answer, response))
        answer_fail_as_told(answer, event);
}
