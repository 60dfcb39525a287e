#include "worker/shared/dialects/chat/chat.h"
#include "worker/shared/dialects/seal.h"

static const char *const finish_reasons[] = {
    [LLM_FINISHED] = "stop",          [LLM_STOP_SEQUENCE] = "stop",
    [LLM_WANTS_TOOLS] = "tool_calls", [LLM_OUT_OF_TOKENS] = "length",
    [LLM_REFUSED] = "content_filter",
};
static const char *const text_keys[] = {
    [LLM_TEXT] = "content",
    [LLM_REFUSAL] = "refusal",
    [LLM_THINKING] = "reasoning_content",
};

static void begin_body(const struct answer *answer, struct buffer *out, const char *object) {
    add_literal(out, "{");
    put_json(out, "id", answer->reply.id);
    put_inside(out, "object", slice_of(object));
    put_number(out, "created", answer->created);
    put_json(out, "model", answer->reply.model);
    put_literal(out, "choices", "[");
}

static void put_call(struct buffer *out, const struct llm_part *call, struct slice arguments,
                     bool has_function) {
    put_json(out, "id", call->id);
    put_text(out, "type", call->is_custom ? "custom" : "function");
    if (call->is_custom) {
        put_literal(out, "custom", "{");
        put_json(out, "name", call->name);
        put_custom_input(out, "input", call);
        add_literal(out, "}");
    }
    if (has_function) {
        put_literal(out, "function", "{");
        put_json(out, "name", call->name);
        put_json(out, "arguments", arguments);
        add_literal(out, "}");
    }
    add_literal(out, "}");
}

/* All at once, since the SDKs keep only the last value of a member that they do not know. */
static void put_thinking_details(struct buffer *out, struct llm_parts parts) {
    if (!llm_has(parts, LLM_THINKING))
        return;
    put_literal(out, "reasoning_details", "[");
    size_t index = 0;
    EACH_PART(part, parts) {
        if (part->kind != LLM_THINKING)
            continue;
        put_literal(out, NULL, "{\"type\":\"reasoning.text\"");
        put_number(out, "index", index++);
        put_json(out, "text", part->text);
        seal_put(out, "signature", part, LLM_UNSEALED);
        add_literal(out, "}");
    }
    add_literal(out, "]");
}

static void put_all_text(struct buffer *out, struct llm_parts parts, enum llm_part_kind kind) {
    if (!llm_has(parts, kind)) {
        if (kind != LLM_THINKING)
            put_literal(out, text_keys[kind], "null");
        return;
    }
    put_literal(out, text_keys[kind], "\"");
    EACH_PART(part, parts)
        if (part->kind == kind)
            buffer_add(out, inside_of(part->text));
    add_literal(out, "\"");
}

/* Closes the message or the delta, and all that is around it but the body. */
static void end_choice(struct buffer *out, const struct llm_reply *reply) {
    put_thinking_details(out, reply->parts);
    add_literal(out, "},\"logprobs\":null");
    put_text(out, "finish_reason", finish_reasons[reply->stop]);
    add_literal(out, "}]");
    put_omitted(out, reply);
}

void chat_write_reply(const struct answer *answer, struct buffer *out) {
    struct llm_parts parts = answer->reply.parts;
    begin_body(answer, out, "chat.completion");
    add_literal(out, "{\"index\":0,\"message\":{\"role\":\"assistant\"");
    put_all_text(out, parts, LLM_TEXT);
    put_all_text(out, parts, LLM_REFUSAL);
    put_all_text(out, parts, LLM_THINKING);
    if (llm_has(parts, LLM_CALL)) {
        put_literal(out, "tool_calls", "[");
        EACH_PART(part, parts)
            if (part->kind == LLM_CALL) {
                put_literal(out, NULL, "{");
                put_call(out, part, part->text, !part->is_custom);
            }
        add_literal(out, "]");
    }
    end_choice(out, &answer->reply);
    openai_put_usage(out, &answer->reply.usage, "prompt", "completion");
    add_literal(out, "}");
}

static void begin_chunk(struct answer *answer) {
    add_literal(answer->out, "data: ");
    begin_body(answer, answer->out, "chat.completion.chunk");
}

static struct buffer *begin_delta(struct answer *answer) {
    begin_chunk(answer);
    add_literal(answer->out, "{\"index\":0,\"delta\":{");
    return answer->out;
}

static void end_delta(struct buffer *out) {
    add_literal(out, "},\"finish_reason\":null}]}\n\n");
}

static void begin_fragment(struct answer *answer) {
    put_literal(begin_delta(answer), "tool_calls", "[{");
    put_number(answer->out, "index", answer->written_calls);
}

static void on_begin(struct answer *answer) {
    add_literal(begin_delta(answer), "\"role\":\"assistant\",\"content\":\"\"");
    end_delta(answer->out);
}

/* A custom call comes whole. The SDK's stream helper throws on a call without a `function`. */
static void on_open(struct answer *answer, const struct llm_part *part) {
    if (part->kind != LLM_CALL)
        return;
    begin_fragment(answer);
    put_call(answer->out, part, part->is_custom ? part->text : SLICE("\"\""), true);
    add_literal(answer->out, "]");
    end_delta(answer->out);
}

static void on_add(struct answer *answer, const struct llm_part *part, struct slice inside) {
    struct buffer *out = answer->out;
    if (part->kind == LLM_CALL) {
        begin_fragment(answer);
        put_literal(out, "function", "{");
        put_inside(out, "arguments", inside);
        add_literal(out, "}}]");
    } else {
        put_inside(begin_delta(answer), text_keys[part->kind], inside);
    }
    end_delta(out);
}

static void on_close(struct answer *answer, const struct llm_part *part) {
    answer->written_calls += part->kind == LLM_CALL;
}

static void on_end(struct answer *answer) {
    struct buffer *out = begin_delta(answer);
    end_choice(out, &answer->reply);
    event_end(out);
    if (answer->wants_usage) {
        begin_chunk(answer);
        add_literal(out, "]");
        openai_put_usage(out, &answer->reply.usage, "prompt", "completion");
        event_end(out);
    }
    add_literal(out, "data: [DONE]\n\n");
}

const struct stream_writer chat_stream = { on_begin, on_open, on_add, on_close, on_end };

void chat_write_error_event(struct answer *answer, const struct llm_fault *fault) {
    add_literal(answer->out, "data: {");
    openai_put_error(answer->out, fault);
    event_end(answer->out);
}
