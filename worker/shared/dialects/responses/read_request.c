#include "worker/shared/dialects/responses/responses.h"
#include "worker/shared/dialects/seal.h"

static bool read_text(struct reading *reading, struct slice part) {
    return openai_read_text(reading, part, LLM_TEXT);
}

static bool read_refusal(struct reading *reading, struct slice part) {
    return openai_read_text(reading, part, LLM_REFUSAL);
}

static bool read_image(struct reading *reading, struct slice part) {
    struct llm_part image = { .kind = LLM_IMAGE };
    struct slice url;
    return READ_MEMBERS(part, NULL, reading->err, MEMBER("image_url", &url, A_STRING | NEEDED),
                        MEMBER("detail", &image.detail, A_STRING), OPENAI_PART_HINTS) &&
           openai_add_linked(reading, image, url);
}

static bool read_file(struct reading *reading, struct slice part) {
    return openai_read_file(reading, NULL, part);
}

static bool read_part(struct reading *reading, struct slice part) {
    static const struct reader_by_type readers[] = {
        { "input_text", read_text },   { "output_text", read_text }, { "refusal", read_refusal },
        { "input_image", read_image }, { "input_file", read_file },  { 0 },
    };
    return read_by_type(reading, part, readers);
}

static bool read_message(struct reading *reading, struct slice item) {
    struct slice role, content;
    return READ_MEMBERS(item, NULL, reading->err, MEMBER("role", &role, A_STRING | NEEDED),
                        MEMBER("content", &content, A_STRING | AN_ARRAY | NEEDED), ITEM_HINTS,
                        IGNORED("phase")) &&
           read_role(reading, role) && read_content(reading, "content", content, read_part);
}

static bool read_call(struct reading *reading, struct slice item) {
    struct llm_part call = { .kind = LLM_CALL,
                             .is_custom = span_is(span_member(item, "type"), "custom_tool_call") };
    if (!READ_MEMBERS(item, NULL, reading->err, MEMBER("call_id", &call.id, A_STRING | NEEDED),
                      MEMBER("name", &call.name, A_STRING | NEEDED),
                      MEMBER("namespace", &call.space, A_STRING),
                      MEMBER(call.is_custom ? "input" : "arguments", &call.text, A_STRING),
                      ITEM_HINTS, IGNORED("parsed_arguments")))
        return false;
    if (call.is_custom)
        call.text = custom_as_arguments(&reading->request->arena, call.text);
    reading->role = LLM_ASSISTANT;
    return reading_add(reading, call);
}

static bool read_output(struct reading *reading, struct slice item) {
    struct llm_part result = { 0 };
    struct slice output;
    return READ_MEMBERS(item, NULL, reading->err, MEMBER("call_id", &result.id, A_STRING | NEEDED),
                        MEMBER("output", &output, A_STRING | AN_ARRAY | NEEDED), ITEM_HINTS,
                        IGNORED("name"), IGNORED("namespace")) &&
           read_result(reading, result, "output", output, read_part);
}

static bool read_reasoning(struct reading *reading, struct slice item) {
    struct llm_part thinking = { .kind = LLM_THINKING };
    struct slice summary, content, encrypted;
    if (!READ_MEMBERS(item, NULL, reading->err, MEMBER("id", &thinking.id, A_STRING),
                      MEMBER("summary", &summary, AN_ARRAY), MEMBER("content", &content, AN_ARRAY),
                      MEMBER("encrypted_content", &encrypted, A_STRING), ITEM_HINTS))
        return false;
    thinking.text = responses_thinking_text(&reading->request->arena, summary, content);
    seal_read(&thinking, encrypted, LLM_ENCRYPTED, &reading->request->arena);
    reading->role = LLM_ASSISTANT;
    return reading_add(reading, thinking);
}

static bool read_item(struct reading *reading, struct slice item) {
    static const struct reader_by_type readers[] = {
        { "message", read_message },
        { "function_call", read_call },
        { "function_call_output", read_output },
        { "reasoning", read_reasoning },
        { "custom_tool_call", read_call },
        { "custom_tool_call_output", read_output },
        { "additional_tools", responses_read_added_tools },
        { "tool_search_call", responses_read_search },
        { "tool_search_output", responses_read_found_tools },
        { 0 },
    };
    return has_text(span_member(item, "type")) ? read_by_type(reading, item, readers)
                                               : read_message(reading, item);
}

/* The rest concern tools that the provider runs, which are refused themselves. */
static bool read_inclusion(struct reading *reading, struct slice name) {
    return !span_is(name, "message.output_text.logprobs") || refuse_value(NULL, name, reading->err);
}

static bool read_options(struct reading *reading, struct slice reasoning, struct slice text) {
    struct llm_request *request = reading->request;
    struct slice summary, format;
    if (!READ_MEMBERS(reasoning, "reasoning", reading->err,
                      MEMBER("effort", &request->effort, A_STRING),
                      MEMBER("summary", &summary, A_STRING), IGNORED("context"),
                      HARMLESS("mode", "\"standard\"")) ||
        !READ_MEMBERS(text, "text", reading->err, MEMBER("format", &format, AN_OBJECT),
                      MEMBER("verbosity", &request->verbosity, A_STRING)))
        return false;
    request->shows_thinking = summary.data && !span_is(summary, "none");
    return openai_read_format(reading, "text.format", format);
}

bool responses_read_request(struct slice body, struct llm_request *request, struct error *err) {
    struct slice instructions, input, tools, choice, parallel, limit, reasoning, text, include;
    if (!READ_MEMBERS(
            body, NULL, err, MEMBER("input", &input, A_STRING | AN_ARRAY | NEEDED),
            MEMBER("instructions", &instructions, A_STRING), MEMBER("tools", &tools, AN_ARRAY),
            MEMBER("tool_choice", &choice, A_STRING | AN_OBJECT),
            MEMBER("parallel_tool_calls", &parallel, A_BOOLEAN),
            MEMBER("max_output_tokens", &limit, A_NUMBER),
            MEMBER("temperature", &request->temperature, A_NUMBER),
            MEMBER("top_p", &request->top_p, A_NUMBER), MEMBER("reasoning", &reasoning, AN_OBJECT),
            MEMBER("text", &text, AN_OBJECT), MEMBER("include", &include, AN_ARRAY), OPENAI_HINTS,
            IGNORED("client_metadata"), HARMLESS("background", "false"),
            HARMLESS("truncation", "\"disabled\"")))
        return false;
    request->is_one_call_at_a_time = is_false(parallel);
    struct reading reading = { .request = request, .err = err, .role = LLM_SYSTEM };
    if (!reading_add(&reading, (struct llm_part){ .kind = LLM_TEXT, .text = instructions }))
        return false;
    reading.role = LLM_USER;
    return read_token_limit("max_output_tokens", limit, &request->max_tokens, err) &&
           read_items(&reading, "tools", tools, responses_read_tool) &&
           read_content(&reading, "input", input, read_item) &&
           read_items(&reading, "include", include, read_inclusion) &&
           openai_read_choice(&reading, choice) && read_options(&reading, reasoning, text);
}
