#include "worker/shared/dialects/responses/responses.h"
#include "worker/shared/dialects/seal.h"

/* How each kind of part is spelt: the prefix of its item's id, the stem of its events' names, and
 * the member that holds its text. */
struct spelling {
    const char *prefix, *stem, *text;
};

static struct spelling spelling_of(const struct llm_part *part) {
    static const struct spelling spellings[] = {
        [LLM_TEXT] = { "msg", "output_text", "text" },
        [LLM_REFUSAL] = { "msg", "refusal", "refusal" },
        [LLM_THINKING] = { "rs", "reasoning_summary_text", "text" },
        [LLM_CALL] = { "fc", "function_call_arguments", "arguments" },
    };
    if (part->is_search)
        return (struct spelling){ "tsc", "", "arguments" };
    return part->is_custom ? (struct spelling){ "ctc", "custom_tool_call_input", "input" }
                           : spellings[part->kind];
}

static void put_item_id(struct buffer *out, const char *key, const struct llm_reply *reply,
                        const struct llm_part *part, size_t index) {
    if (part->seal == LLM_ENCRYPTED && has_text(part->id) && strcmp(key, "id") == 0) {
        put_json(out, key, part->id);
        return;
    }
    put_literal(out, key, "\"");
    buffer_add_text(out, spelling_of(part).prefix);
    add_literal(out, "_");
    buffer_add_number(out, hash_of(reply->id));
    add_literal(out, "_");
    buffer_add_number(out, index);
    add_literal(out, "\"");
}

static void put_whole_text(struct buffer *out, const char *key, const struct llm_part *part,
                           bool is_whole) {
    if (is_whole && part->is_custom)
        put_custom_input(out, key, part);
    else
        put_json(out, key, is_whole ? part->text : SLICE("\"\""));
}

static void put_part(struct buffer *out, const char *key, const struct llm_part *part,
                     bool is_whole) {
    if (part->kind == LLM_TEXT)
        put_literal(out, key, "{\"type\":\"output_text\",\"annotations\":[],\"logprobs\":[]");
    else if (part->kind == LLM_REFUSAL)
        put_literal(out, key, "{\"type\":\"refusal\"");
    else
        put_literal(out, key, "{\"type\":\"summary_text\"");
    put_whole_text(out, spelling_of(part).text, part, is_whole);
    add_literal(out, "}");
}

void responses_put_summary(struct buffer *out, struct slice text) {
    put_literal(out, "summary", "[");
    if (has_text(text))
        put_part(out, NULL, &(struct llm_part){ .kind = LLM_THINKING, .text = text }, true);
    add_literal(out, "]");
}

static void put_item(struct buffer *out, const char *key, const struct llm_reply *reply,
                     const struct llm_part *part, size_t index, bool is_whole) {
    put_literal(out, key, "{");
    put_item_id(out, "id", reply, part, index);
    if (part->kind == LLM_THINKING) {
        put_text(out, "type", "reasoning");
        responses_put_summary(out, is_whole ? part->text : SLICE(""));
        if (is_whole)
            seal_put(out, "encrypted_content", part, LLM_ENCRYPTED);
        add_literal(out, "}");
        return;
    }
    put_text(out, "status",
             !is_whole        ? "in_progress"
             : part->is_error ? "incomplete"
                              : "completed");
    if (part->is_search) {
        put_literal(out, "type", "\"tool_search_call\",\"execution\":\"client\"");
        put_json(out, "call_id", part->id);
        put_key(out, "arguments");
        if (!call_add_object(out, part->text))
            buffer_add(out, part->text);
    } else if (part->kind == LLM_CALL) {
        put_text(out, "type", part->is_custom ? "custom_tool_call" : "function_call");
        put_json(out, "call_id", part->id);
        put_json(out, "name", part->name);
        put_present(out, "namespace", part->space);
        put_whole_text(out, spelling_of(part).text, part, is_whole);
    } else {
        put_literal(out, "type", "\"message\",\"role\":\"assistant\",\"content\":[");
        if (is_whole)
            put_part(out, NULL, part, true);
        add_literal(out, "]");
    }
    add_literal(out, "}");
}

static bool is_incomplete(const struct llm_reply *reply) {
    return reply->stop == LLM_OUT_OF_TOKENS || reply->stop == LLM_REFUSED;
}

static void begin_response(struct buffer *out, const struct answer *answer, const char *status) {
    add_literal(out, "{\"object\":\"response\"");
    put_present(out, "id", answer->reply.id);
    put_number(out, "created_at", answer->created);
    put_present(out, "model", answer->reply.model);
    put_text(out, "status", status);
    /* The API requires these echoes of the request, which is no longer held. */
    put_literal(out, "store",
                "false,\"instructions\":null,\"metadata\":null,\"temperature\":null,\"top_p\":null,"
                "\"tools\":[],\"tool_choice\":\"auto\",\"parallel_tool_calls\":true");
}

void responses_write_reply(const struct answer *answer, struct buffer *out) {
    const struct llm_reply *reply = &answer->reply;
    begin_response(out, answer, is_incomplete(reply) ? "incomplete" : "completed");
    put_literal(out, "error", "null");
    if (reply->stop == LLM_OUT_OF_TOKENS)
        put_literal(out, "incomplete_details", "{\"reason\":\"max_output_tokens\"}");
    else if (reply->stop == LLM_REFUSED)
        put_literal(out, "incomplete_details", "{\"reason\":\"content_filter\"}");
    else
        put_literal(out, "incomplete_details", "null");
    put_literal(out, "output", "[");
    for (size_t i = 0; i < reply->parts.count; i++)
        put_item(out, NULL, reply, &reply->parts.items[i], i, true);
    add_literal(out, "]");
    put_omitted(out, reply);
    openai_put_usage(out, &reply->usage, "input", "output");
    add_literal(out, "}");
}

static struct buffer *begin_event(struct answer *answer, const char *type) {
    event_begin(answer->out, type);
    put_number(answer->out, "sequence_number", answer->event_count++);
    return answer->out;
}

static struct buffer *begin_item_event(struct answer *answer, const char *stem, const char *stage) {
    char type[64];
    stpcpy(stpcpy(stpcpy(type, "response."), stem), stage);
    put_number(begin_event(answer, type), "output_index", answer->reply.parts.count);
    return answer->out;
}

static struct buffer *begin_part_event(struct answer *answer, const struct llm_part *part,
                                       const char *stem, const char *stage) {
    struct buffer *out = begin_item_event(answer, stem, stage);
    put_item_id(out, "item_id", &answer->reply, part, answer->reply.parts.count);
    if (part->kind != LLM_CALL)
        put_number(out, part->kind == LLM_THINKING ? "summary_index" : "content_index", 0);
    return out;
}

static struct buffer *begin_text_event(struct answer *answer, const struct llm_part *part,
                                       const char *stage) {
    struct buffer *out = begin_part_event(answer, part, spelling_of(part).stem, stage);
    if (part->kind == LLM_TEXT)
        put_literal(out, "logprobs", "[]");
    return out;
}

static void write_item_event(struct answer *answer, const struct llm_part *part, bool is_whole) {
    struct buffer *out = begin_item_event(answer, "output_item", is_whole ? ".done" : ".added");
    put_item(out, "item", &answer->reply, part, answer->reply.parts.count, is_whole);
    event_end(out);
}

static void write_part_event(struct answer *answer, const struct llm_part *part, bool is_whole) {
    if (part->kind == LLM_CALL)
        return;
    const char *stem = part->kind == LLM_THINKING ? "reasoning_summary_part" : "content_part";
    struct buffer *out = begin_part_event(answer, part, stem, is_whole ? ".done" : ".added");
    put_part(out, "part", part, is_whole);
    event_end(out);
}

/* Thinking that is only a seal is opened when it is closed, and so is known to be empty. */
static bool is_only_a_seal(const struct llm_part *part) {
    return part->kind == LLM_THINKING && part->text.data && !has_text(part->text);
}

static void on_begin(struct answer *answer) {
    static const char *const types[] = { "response.created", "response.in_progress" };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct buffer *out = begin_event(answer, types[i]);
        put_key(out, "response");
        begin_response(out, answer, "in_progress");
        put_literal(out, "output", "[],\"error\":null,\"incomplete_details\":null}");
        event_end(out);
    }
}

static void on_open(struct answer *answer, const struct llm_part *part) {
    write_item_event(answer, part, false);
    if (!is_only_a_seal(part))
        write_part_event(answer, part, false);
    if (part->is_custom) {
        put_custom_input(begin_text_event(answer, part, ".delta"), "delta", part);
        event_end(answer->out);
    }
}

static void on_add(struct answer *answer, const struct llm_part *part, struct slice inside) {
    put_inside(begin_text_event(answer, part, ".delta"), "delta", inside);
    event_end(answer->out);
}

/* Codex runs a call as soon as its item is done, so one that was cut short never is. */
static void on_close(struct answer *answer, const struct llm_part *part) {
    if (part->is_error)
        return;
    if (!is_only_a_seal(part) && !part->is_search) {
        struct buffer *out = begin_text_event(answer, part, ".done");
        put_present(out, "name", part->name);
        put_whole_text(out, spelling_of(part).text, part, true);
        event_end(out);
        write_part_event(answer, part, true);
    }
    write_item_event(answer, part, true);
}

static void on_end(struct answer *answer) {
    struct buffer *out = begin_event(answer, is_incomplete(&answer->reply) ? "response.incomplete"
                                                                           : "response.completed");
    put_key(out, "response");
    responses_write_reply(answer, out);
    event_end(out);
}

const struct stream_writer responses_stream = { on_begin, on_open, on_add, on_close, on_end };

/* The SDKs throw on an event that has a member `error`, and Codex heeds only response.failed. */
void responses_write_error_event(struct answer *answer, const struct llm_fault *fault) {
    struct buffer *out = begin_event(answer, "error");
    struct llm_fault coded = *fault;
    coded.code = either(fault->code, fault->status == 429 ? SLICE("\"rate_limit_exceeded\"")
                                                          : SLICE("\"server_error\""));
    put_json(out, "code", coded.code);
    put_json(out, "message", coded.message);
    put_literal(out, "param", "null");
    openai_put_error(out, &coded);
    event_end(out);
    put_key(begin_event(answer, "response.failed"), "response");
    begin_response(out, answer, "failed");
    openai_put_error(out, &coded);
    put_literal(out, "output", "[]}");
    event_end(out);
}
