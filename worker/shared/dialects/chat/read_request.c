#include "worker/shared/dialects/chat/chat.h"
#include "worker/shared/dialects/seal.h"

static bool read_image(struct reading *reading, struct slice part) {
    struct llm_part image = { .kind = LLM_IMAGE };
    struct slice link, url;
    if (!READ_MEMBERS(part, NULL, reading->err, OPENAI_PART_HINTS,
                      MEMBER("image_url", &link, AN_OBJECT | A_STRING | NEEDED)))
        return false;
    if (span_kind(link) == SPAN_STRING)
        return openai_add_linked(reading, image, link);
    return READ_MEMBERS(link, "image_url", reading->err, MEMBER("url", &url, A_STRING | NEEDED),
                        MEMBER("detail", &image.detail, A_STRING)) &&
           openai_add_linked(reading, image, url);
}

static bool read_part(struct reading *reading, struct slice part) {
    struct slice type = span_member(part, "type"), file;
    if (span_is(type, "text"))
        return openai_read_text(reading, part, LLM_TEXT);
    if (span_is(type, "refusal"))
        return openai_read_text(reading, part, LLM_REFUSAL);
    if (span_is(type, "image_url"))
        return read_image(reading, part);
    if (!span_is(type, "file"))
        return refuse_value("type", type, reading->err);
    return READ_MEMBERS(part, NULL, reading->err, OPENAI_PART_HINTS,
                        MEMBER("file", &file, AN_OBJECT | NEEDED)) &&
           openai_read_file(reading, "file", file);
}

static bool read_call(struct reading *reading, struct slice item) {
    struct llm_part call = { .kind = LLM_CALL };
    struct slice function, custom;
    if (!READ_MEMBERS(item, NULL, reading->err, MEMBER("id", &call.id, A_STRING | NEEDED),
                      MEMBER("function", &function, AN_OBJECT),
                      MEMBER("custom", &custom, AN_OBJECT), IGNORED("type"), IGNORED("index")))
        return false;
    if (!function.data && !custom.data)
        return refuse_value("function", function, reading->err);
    call.is_custom = custom.data;
    if (!READ_MEMBERS(either(custom, function), call.is_custom ? "custom" : "function",
                      reading->err, MEMBER("name", &call.name, A_STRING | NEEDED),
                      MEMBER(call.is_custom ? "input" : "arguments", &call.text, A_STRING),
                      IGNORED("parsed_arguments")))
        return false;
    if (call.is_custom)
        call.text = custom_as_arguments(&reading->request->arena, call.text);
    return reading_add(reading, call);
}

static bool read_thinking(struct reading *reading, struct slice detail) {
    struct llm_part thinking = { .kind = LLM_THINKING };
    struct slice signature;
    PICK_MEMBERS(detail, MEMBER("text", &thinking.text, A_STRING),
                 MEMBER("signature", &signature, A_STRING));
    seal_read(&thinking, signature, LLM_UNSEALED, &reading->request->arena);
    return reading_add(reading, thinking);
}

static bool read_tool_message(struct reading *reading, struct slice message) {
    struct llm_part result = { 0 };
    struct slice content;
    return READ_MEMBERS(message, NULL, reading->err,
                        MEMBER("tool_call_id", &result.id, A_STRING | NEEDED),
                        MEMBER("content", &content, A_STRING | AN_ARRAY), IGNORED("role"),
                        IGNORED("name"), IGNORED("cache_control")) &&
           read_result(reading, result, "content", content, read_part);
}

static bool read_message(struct reading *reading, struct slice message) {
    struct slice role = span_member(message, "role"), content, calls, details;
    if (span_is(role, "tool"))
        return read_tool_message(reading, message);
    struct llm_part refusal = { .kind = LLM_REFUSAL }, thinking = { .kind = LLM_THINKING };
    if (!READ_MEMBERS(message, NULL, reading->err, MEMBER("content", &content, A_STRING | AN_ARRAY),
                      IGNORED("role"), MEMBER("tool_calls", &calls, AN_ARRAY),
                      MEMBER("refusal", &refusal.text, A_STRING),
                      MEMBER("reasoning_content", &thinking.text, A_STRING),
                      MEMBER("reasoning_details", &details, AN_ARRAY), IGNORED("reasoning"),
                      IGNORED("annotations"), IGNORED("parsed"), IGNORED("cache_control")))
        return false;
    return read_role(reading, role) &&
           read_items(reading, "reasoning_details", details, read_thinking) &&
           (details.data || !has_text(thinking.text) || reading_add(reading, thinking)) &&
           read_content(reading, "content", content, read_part) &&
           (!has_text(refusal.text) || reading_add(reading, refusal)) &&
           read_items(reading, "tool_calls", calls, read_call);
}

static bool read_tool(struct reading *reading, struct slice tool) {
    struct slice type = span_member(tool, "type"), object;
    bool is_custom = span_is(type, "custom");
    const char *key = is_custom ? "custom" : "function";
    if (!span_is(type, key))
        return refuse_value("type", type, reading->err);
    return READ_MEMBERS(tool, NULL, reading->err, MEMBER(key, &object, AN_OBJECT | NEEDED),
                        IGNORED("type"), IGNORED("cache_control")) &&
           (is_custom ? openai_read_custom : openai_read_function)(reading, key, object);
}

bool chat_read_request(struct slice body, struct llm_request *request, struct error *err) {
    struct slice messages, tools, choice, parallel, format, old_limit, limit;
    if (!READ_MEMBERS(
            body, NULL, err, MEMBER("messages", &messages, AN_ARRAY | NEEDED),
            MEMBER("tools", &tools, AN_ARRAY), MEMBER("tool_choice", &choice, A_STRING | AN_OBJECT),
            MEMBER("parallel_tool_calls", &parallel, A_BOOLEAN),
            MEMBER("response_format", &format, AN_OBJECT),
            MEMBER("max_tokens", &old_limit, A_NUMBER),
            MEMBER("max_completion_tokens", &limit, A_NUMBER),
            MEMBER("temperature", &request->temperature, A_NUMBER),
            MEMBER("top_p", &request->top_p, A_NUMBER), MEMBER("top_k", &request->top_k, A_NUMBER),
            MEMBER("stop", &request->stop, A_STRING | AN_ARRAY),
            MEMBER("reasoning_effort", &request->effort, A_STRING),
            MEMBER("verbosity", &request->verbosity, A_STRING), OPENAI_HINTS, IGNORED("prediction"),
            HARMLESS("n", "1"), HARMLESS("frequency_penalty", "0"),
            HARMLESS("presence_penalty", "0"), HARMLESS("logprobs", "false"),
            HARMLESS("logit_bias", "{}"), HARMLESS("modalities", "[\"text\"]")))
        return false;
    request->is_one_call_at_a_time = is_false(parallel);
    if (span_kind(request->stop) == SPAN_STRING)
        request->stop =
            slice_of(arena_format(&request->arena, "[%.*s]", SLICE_ARGS(request->stop)));
    struct reading reading = { .request = request, .err = err };
    return read_token_limit("max_tokens", old_limit, &request->max_tokens, err) &&
           read_token_limit("max_completion_tokens", limit, &request->max_tokens, err) &&
           read_items(&reading, "messages", messages, read_message) &&
           read_items(&reading, "tools", tools, read_tool) &&
           openai_read_choice(&reading, choice) &&
           openai_read_format(&reading, "response_format", format);
}
