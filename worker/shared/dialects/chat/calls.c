/* Telling which call a fragment continues. Servers give no index, start at 1, or give every call
 * index 0; they repeat the id and the name, or send them empty. */
#include "worker/shared/dialects/chat/chat.h"

#define NO_INDEX UINT64_MAX

struct chat_fragment chat_read_fragment(struct answer *answer, struct slice item) {
    struct chat_fragment fragment = { 0 };
    PICK_MEMBERS(item, MEMBER("index", &fragment.index, A_NUMBER),
                 MEMBER("id", &fragment.id, A_STRING), MEMBER("type", &fragment.type, A_STRING),
                 MEMBER("function", &fragment.function, AN_OBJECT));
    PICK_MEMBERS(fragment.function, MEMBER("name", &fragment.name, A_STRING),
                 MEMBER("arguments", &fragment.arguments, A_STRING | AN_OBJECT));
    if (span_kind(fragment.arguments) == SPAN_OBJECT)
        fragment.arguments = llm_quote(&answer->arena, answer_keep(answer, fragment.arguments));
    return fragment;
}

static bool continues(const struct chat_call *call, const struct chat_call *clues, bool has_name) {
    if (clues->index != NO_INDEX && clues->index != call->index)
        return false;
    if (clues->id_hash && call->id_hash)
        return clues->id_hash == call->id_hash || (clues->index != NO_INDEX && !has_name);
    return clues->index != NO_INDEX || !has_name;
}

struct chat_call *chat_find_call(struct answer *answer, uint64_t choice,
                                 const struct chat_fragment *fragment) {
    struct chat_notes *notes = answer_notes(answer, sizeof *notes);
    struct chat_call clues = {
        .choice = choice,
        .index = fragment->index.data ? count_of(fragment->index) : NO_INDEX,
        .id_hash = has_text(fragment->id) ? hash_of(fragment->id) : 0,
        .is_new = true,
        .is_custom = span_is(fragment->type, "custom"),
    };
    struct chat_call *found = NULL;
    for (size_t i = notes->call_count; i-- > 0;) {
        struct chat_call *call = &notes->calls[i];
        if (call->choice != choice)
            continue;
        clues.number++;
        if (continues(call, &clues, has_text(fragment->name)) &&
            (!found || (clues.id_hash && clues.id_hash == call->id_hash)))
            found = call;
    }
    if (!found && notes->call_count == MAX_REPLY_PARTS) {
        answer_fail(answer, TOO_MANY_PARTS);
        found = notes->calls;
    }
    if (found) {
        found->is_new = false;
        return found;
    }
    found = ARENA_PUSH(&answer->arena, notes->calls, notes->call_count);
    *found = clues;
    return found;
}
