#include "worker/shared/dialects/chat/chat.h"

/* Text, a refusal and thinking have their kinds as keys. */
#define FIRST_CALL_KEY 16

bool chat_read_body(struct answer *answer, struct slice json, struct chat_body *body) {
    struct slice error, object;
    PICK_MEMBERS(json, MEMBER("id", &body->id, A_STRING), MEMBER("model", &body->model, A_STRING),
                 MEMBER("choices", &body->choices, AN_ARRAY),
                 MEMBER("usage", &body->usage, AN_OBJECT), MEMBER("object", &object, A_STRING),
                 MEMBER("error", &error, AN_OBJECT | A_STRING));
    openai_read_usage(body->usage, &answer->reply.usage);
    if (error.data || span_is(object, "error"))
        answer_fail_as_told(answer, json);
    return !answer->fault.status;
}

static void add_text(struct answer *answer, enum llm_part_kind kind, struct slice text) {
    if (!has_text(text))
        return;
    struct draft *draft = answer_find_or_open(answer, kind, kind);
    draft->ends_unannounced = true;
    answer_add(answer, draft, text);
}

/* Mistral's content can be an array of text and thinking, itself an array of text. */
static void add_content(struct answer *answer, enum llm_part_kind kind, struct slice content) {
    add_text(answer, kind, content);
    for (struct span_walk walk = span_walk(content); span_next(&walk);) {
        struct slice type, text, thinking;
        PICK_MEMBERS(walk.value, MEMBER("type", &type, A_STRING), MEMBER("text", &text, A_STRING),
                     MEMBER("thinking", &thinking, A_STRING | AN_ARRAY));
        add_text(answer, kind, text);
        add_content(answer, LLM_THINKING, thinking);
        if (!text.data && !thinking.data)
            answer_omit(answer, type);
    }
}

static void add_fragment(struct answer *answer, struct slice item, size_t place, bool is_whole) {
    struct chat_fragment fragment = chat_read_fragment(answer, item);
    answer_omit_any(answer, span_member(item, "extra_content"), SLICE("\"extra_content\""));
    struct chat_call whole = { .number = place, .is_new = true };
    const struct chat_call *call = is_whole ? &whole : chat_find_call(answer, 0, &fragment);
    uint64_t key = FIRST_CALL_KEY + call->number;
    struct draft *draft =
        call->is_new ? answer_open(answer, key, LLM_CALL) : answer_find(answer, key);
    if (draft) {
        draft->ends_unannounced = true;
        answer_name_call(answer, draft, fragment.id, fragment.name);
        answer_add(answer, draft, fragment.arguments);
    } else if (!is_blank(fragment.arguments)) {
        answer_fail(answer, "the provider went on with a tool call whose arguments were complete");
    }
}

static void read_message(struct answer *answer, struct slice message, bool is_whole) {
    struct slice content, refusal, thinking, reasoning, calls, annotations, audio, images, details;
    PICK_MEMBERS(
        message, MEMBER("content", &content, A_STRING | AN_ARRAY),
        MEMBER("tool_calls", &calls, AN_ARRAY), MEMBER("refusal", &refusal, A_STRING),
        MEMBER("reasoning_content", &thinking, A_STRING), MEMBER("reasoning", &reasoning, A_STRING),
        MEMBER("annotations", &annotations, AN_ARRAY), MEMBER("audio", &audio, AN_OBJECT),
        MEMBER("images", &images, AN_ARRAY), MEMBER("reasoning_details", &details, AN_ARRAY));
    add_text(answer, LLM_THINKING, has_text(thinking) ? thinking : reasoning);
    add_content(answer, LLM_TEXT, content);
    add_text(answer, LLM_REFUSAL, refusal);
    size_t place = 0;
    for (struct span_walk walk = span_walk(calls); !answer->fault.status && span_next(&walk);)
        add_fragment(answer, walk.value, place++, is_whole);
    answer_omit_any(answer, annotations, SLICE("\"annotations\""));
    if (!has_text(thinking) && !has_text(reasoning))
        answer_omit_any(answer, details, SLICE("\"reasoning_details\""));
    answer_omit_any(answer, audio, SLICE("\"audio\""));
    answer_omit_any(answer, images, SLICE("\"images\""));
}

void chat_read_finish(struct answer *answer, struct slice reason) {
    if (span_is(reason, "error") || span_is(reason, "abort") ||
        span_is(reason, "insufficient_system_resource"))
        answer_fail(answer, "the provider gave up with finish_reason %.*s", SLICE_ARGS(reason));
    else if (span_is(reason, "length") || span_is(reason, "model_length"))
        answer->reply.stop = LLM_OUT_OF_TOKENS;
    else if (has_text(reason))
        answer->reply.stop = span_is(reason, "content_filter") ? LLM_REFUSED : LLM_FINISHED;
}

static void read_choices(struct answer *answer, const struct chat_body *body, bool is_whole) {
    for (struct span_walk walk = span_walk(body->choices); span_next(&walk);) {
        struct slice index, message, reason, logprobs;
        PICK_MEMBERS(walk.value, MEMBER("index", &index, A_NUMBER),
                     MEMBER(is_whole ? "message" : "delta", &message, AN_OBJECT),
                     MEMBER("finish_reason", &reason, A_STRING),
                     MEMBER("logprobs", &logprobs, AN_OBJECT));
        answer_begin(answer, body->id, body->model);
        if (count_of(index) > 0) {
            answer_omit(answer, SLICE("\"other_choices\""));
            continue;
        }
        read_message(answer, message, is_whole);
        answer_omit_any(answer, logprobs, SLICE("\"logprobs\""));
        if (is_whole && message.data)
            answer->reply.stop = LLM_FINISHED;
        chat_read_finish(answer, reason);
    }
}

void chat_read_event(struct answer *answer, struct slice event) {
    struct chat_body body;
    if (chat_read_body(answer, event, &body))
        read_choices(answer, &body, false);
}

void chat_read_reply(struct answer *answer, struct slice json) {
    struct chat_body body;
    if (chat_read_body(answer, json, &body))
        read_choices(answer, &body, true);
    answer_end(answer);
}
