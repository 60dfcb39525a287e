#include "worker/shared/dialects/neutral.h"

#include "common/json/scan.h"
#include "common/json/write.h"

struct slice llm_quote(struct arena *arena, struct slice text) {
    scoped(buffer) struct buffer string = { 0 };
    json_add_string(&string, text);
    return arena_keep(arena, buffer_slice(&string));
}

struct slice llm_unquote(struct arena *arena, struct slice string) {
    scoped(buffer) struct buffer text = { 0 };
    span_unescape(string, &text);
    return arena_keep(arena, buffer_slice(&text));
}

struct llm_part *llm_add_part(struct llm_request *request, enum llm_role role,
                              enum llm_part_kind kind) {
    if (!request->message_count || request->messages[request->message_count - 1].role != role)
        ARENA_PUSH(&request->arena, request->messages, request->message_count)->role = role;
    struct llm_parts *parts = &request->messages[request->message_count - 1].parts;
    struct llm_part *part = ARENA_PUSH(&request->arena, parts->items, parts->count);
    part->kind = kind;
    return part;
}

bool llm_has(struct llm_parts parts, enum llm_part_kind kind) {
    EACH_PART(part, parts)
        if (part->kind == kind)
            return true;
    return false;
}

const char *llm_role_name(enum llm_role role) {
    return role == LLM_SYSTEM ? "system" : role == LLM_USER ? "user" : "assistant";
}

void drop_llm_request(struct llm_request *request) {
    drop_arena(&request->arena);
    *request = (struct llm_request){ 0 };
}
