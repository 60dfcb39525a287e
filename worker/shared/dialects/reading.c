#include "worker/shared/dialects/reading.h"

bool read_items(struct reading *reading, const char *key, struct slice array,
                bool (*read)(struct reading *reading, struct slice item)) {
    size_t index = 0;
    for (struct span_walk walk = span_walk(array); span_next(&walk); index++) {
        if (++reading->item_count > MAX_REQUEST_PARTS)
            return fail(reading->err, ERR_TOO_LARGE,
                        ".%s: a request that is translated may have %d messages and parts in all",
                        key, MAX_REQUEST_PARTS);
        if (!read(reading, walk.value))
            return refuse_under_item(key, index, reading->err);
    }
    return true;
}

bool read_content(struct reading *reading, const char *key, struct slice content,
                  bool (*read)(struct reading *reading, struct slice item)) {
    if (span_kind(content) == SPAN_STRING)
        return reading_add(reading, (struct llm_part){ .kind = LLM_TEXT, .text = content });
    return read_items(reading, key, content, read);
}

bool read_result(struct reading *reading, struct llm_part result, const char *key,
                 struct slice content, bool (*read)(struct reading *reading, struct slice item)) {
    if (reading->result)
        return fail(reading->err, ERR_INVALID_REQUEST, ": a tool's result cannot hold another");
    result.kind = LLM_RESULT;
    reading->role = LLM_USER;
    reading->result = &result;
    bool is_read = read_content(reading, key, content, read);
    reading->result = NULL;
    return is_read && reading_add(reading, result);
}

bool read_by_type(struct reading *reading, struct slice object,
                  const struct reader_by_type *readers) {
    struct slice type = span_member(object, "type");
    for (; readers->type; readers++)
        if (span_is(type, readers->type))
            return readers->read(reading, object);
    return refuse_value("type", type, reading->err);
}

bool read_role(struct reading *reading, struct slice role) {
    if (span_is(role, "user"))
        reading->role = LLM_USER;
    else if (span_is(role, "assistant"))
        reading->role = LLM_ASSISTANT;
    else if (span_is(role, "system") || span_is(role, "developer"))
        reading->role = LLM_SYSTEM;
    else
        return refuse_value("role", role, reading->err);
    return true;
}

bool reading_add(struct reading *reading, struct llm_part part) {
    static const struct {
        enum llm_role role;
        const char *rule;
    } places[] = {
        [LLM_REFUSAL] = { LLM_ASSISTANT, "a refusal can be carried only from the assistant" },
        [LLM_IMAGE] = { LLM_USER, "an image can be carried only from the user or a tool" },
        [LLM_DOCUMENT] = { LLM_USER, "a document can be carried only from the user or a tool" },
        [LLM_THINKING] = { LLM_ASSISTANT, "thinking can be carried only from the assistant" },
        [LLM_CALL] = { LLM_ASSISTANT, "a tool call can be carried only from the assistant" },
        [LLM_RESULT] = { LLM_USER, "a tool's result can be carried only from the user" },
    };
    if (part.kind != LLM_TEXT && places[part.kind].role != reading->role)
        return fail(reading->err, ERR_INVALID_REQUEST, ": %s", places[part.kind].rule);
    if ((part.kind == LLM_TEXT || part.kind == LLM_REFUSAL) && !has_text(part.text))
        return true;
    struct llm_request *request = reading->request;
    struct llm_part *result = reading->result;
    if (result)
        *ARENA_PUSH(&request->arena, result->content.items, result->content.count) = part;
    else
        *llm_add_part(request, reading->role, part.kind) = part;
    return true;
}

struct slice reading_join(struct reading *reading, struct slice first, struct slice second) {
    if (!has_text(first) || !has_text(second))
        return has_text(first) ? first : second;
    return slice_of(arena_format(&reading->request->arena, "\"%.*s\\n\\n%.*s\"",
                                 SLICE_ARGS(inside_of(first)), SLICE_ARGS(inside_of(second))));
}

void reading_add_tool(struct reading *reading, struct llm_tool tool) {
    struct llm_request *request = reading->request;
    /* A namespace is described once, with its first tool. */
    tool.space = reading->space;
    tool.description = reading_join(reading, reading->space_description, tool.description);
    reading->space_description = (struct slice){ 0 };
    *ARENA_PUSH(&request->arena, request->tools, request->tool_count) = tool;
}
