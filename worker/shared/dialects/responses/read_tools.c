/* A request's tools: those that it lists, and those that its conversation has added since. No other
 * API can add one on the way, so the provider is given them all from the start. */
#include "worker/shared/dialects/responses/responses.h"

#define SEARCH_TOOL SLICE("\"tool_search\"")

static bool check_execution(struct reading *reading, struct slice object) {
    return span_is(span_member(object, "execution"), "client") ||
           refuse_value("type", span_member(object, "type"), reading->err);
}

static bool read_search_tool(struct reading *reading, struct slice object) {
    struct llm_tool tool = { .name = SEARCH_TOOL, .is_search = true };
    if (!check_execution(reading, object) ||
        !READ_MEMBERS(
            object, NULL, reading->err, MEMBER("description", &tool.description, A_STRING),
            MEMBER("parameters", &tool.schema, AN_OBJECT), IGNORED("type"), IGNORED("execution")))
        return false;
    reading_add_tool(reading, tool);
    return true;
}

static bool read_function(struct reading *reading, struct slice tool) {
    return openai_read_function(reading, NULL, tool);
}

static bool read_custom(struct reading *reading, struct slice tool) {
    return openai_read_custom(reading, NULL, tool);
}

static bool read_namespace(struct reading *reading, struct slice space) {
    if (reading->space.data)
        return fail(reading->err, ERR_INVALID_REQUEST, ": a namespace cannot hold another");
    struct slice tools;
    bool is_read =
        READ_MEMBERS(space, NULL, reading->err, MEMBER("name", &reading->space, A_STRING | NEEDED),
                     MEMBER("description", &reading->space_description, A_STRING),
                     MEMBER("tools", &tools, AN_ARRAY | NEEDED), IGNORED("type")) &&
        read_items(reading, "tools", tools, responses_read_tool);
    reading->space = reading->space_description = (struct slice){ 0 };
    return is_read;
}

bool responses_read_tool(struct reading *reading, struct slice tool) {
    static const struct reader_by_type readers[] = {
        { "function", read_function },
        { "custom", read_custom },
        { "tool_search", read_search_tool },
        { "namespace", read_namespace },
        { 0 },
    };
    return read_by_type(reading, tool, readers);
}

/* A tool that is added again replaces its earlier self. */
static bool merge_tools(struct reading *reading, size_t first_added) {
    struct llm_request *request = reading->request;
    reading->added_tool_count += request->tool_count - first_added;
    if (first_added > MAX_MODEL_TOOLS || reading->added_tool_count > MAX_MODEL_TOOLS)
        return fail(reading->err, ERR_INVALID_REQUEST, ": " TOO_MANY_TOOLS);
    size_t count = first_added;
    for (size_t i = first_added; i < request->tool_count; i++) {
        struct llm_tool tool = request->tools[i];
        size_t place = 0;
        while (place < count && !(slice_equal(request->tools[place].name, tool.name) &&
                                  slice_equal(request->tools[place].space, tool.space)))
            place++;
        request->tools[place] = tool;
        count += place == count;
    }
    request->tool_count = count;
    return true;
}

bool responses_read_added_tools(struct reading *reading, struct slice item) {
    size_t first = reading->request->tool_count;
    struct slice tools;
    return READ_MEMBERS(item, NULL, reading->err, MEMBER("tools", &tools, AN_ARRAY | NEEDED),
                        IGNORED("role"), ITEM_HINTS) &&
           read_items(reading, "tools", tools, responses_read_tool) && merge_tools(reading, first);
}

bool responses_read_search(struct reading *reading, struct slice item) {
    struct llm_part call = { .kind = LLM_CALL, .name = SEARCH_TOOL, .is_search = true };
    if (!check_execution(reading, item) ||
        !READ_MEMBERS(item, NULL, reading->err, MEMBER("call_id", &call.id, A_STRING | NEEDED),
                      MEMBER("arguments", &call.text, AN_OBJECT | A_STRING), IGNORED("execution"),
                      ITEM_HINTS))
        return false;
    if (span_kind(call.text) == SPAN_OBJECT)
        call.text = llm_quote(&reading->request->arena, call.text);
    reading->role = LLM_ASSISTANT;
    return reading_add(reading, call);
}

static struct slice list_of_tools(struct llm_request *request, size_t first) {
    scoped(buffer) struct buffer text = { 0 };
    add_literal(&text, "Tools found, which can now be called: [");
    for (size_t i = first; i < request->tool_count; i++) {
        put_literal(&text, NULL, "{");
        put_tool_name(&text, request->tools[i].space, request->tools[i].name);
        add_literal(&text, "}");
    }
    add_literal(&text, "]");
    return llm_quote(&request->arena, buffer_slice(&text));
}

bool responses_read_found_tools(struct reading *reading, struct slice item) {
    size_t first = reading->request->tool_count;
    struct llm_part result = { 0 };
    struct slice tools;
    return check_execution(reading, item) &&
           READ_MEMBERS(item, NULL, reading->err, MEMBER("call_id", &result.id, A_STRING | NEEDED),
                        MEMBER("tools", &tools, AN_ARRAY | NEEDED), IGNORED("execution"),
                        ITEM_HINTS) &&
           read_items(reading, "tools", tools, responses_read_tool) &&
           read_result(reading, result, "tools", list_of_tools(reading->request, first), NULL) &&
           merge_tools(reading, first);
}
