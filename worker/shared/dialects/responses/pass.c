/* Responses to a caller of the same API. The official SDK throws on a gap in the items' numbers, on
 * an item that was never announced, and on empty arguments, so those are straightened. */
#include "worker/shared/dialects/responses/responses.h"

struct notes {
    uint64_t *indexes; /* the provider's, for each of ours */
    size_t count, finished_items;
};

static void pass_item(struct buffer *out, struct slice item, UNUSED void *context) {
    struct slice type, arguments, status;
    PICK_MEMBERS(item, MEMBER("type", &type, A_STRING), MEMBER("arguments", &arguments, A_STRING),
                 MEMBER("status", &status, A_STRING));
    if (span_is(type, "function_call") && !has_text(arguments) && !span_is(status, "incomplete"))
        SPLICE(out, item, CHANGE("arguments", SLICE("\"{}\"")));
    else
        buffer_add(out, item);
}

void responses_pass_reply(struct answer *answer, struct slice body) {
    struct slice output = span_member(body, "output");
    answer->passed_bytes = output.size;
    if (responses_note_outcome(answer, body) && span_kind(output) != SPAN_ARRAY)
        answer_fail(answer, "the provider's answer has no `output`");
    splice_items(answer->out, body, "output", pass_item, NULL);
}

/* Yields whether the item is new. */
static bool renumber(struct answer *answer, uint64_t index, char number[static 24]) {
    struct notes *notes = answer_notes(answer, sizeof *notes);
    size_t place = notes->count;
    while (place > 0 && notes->indexes[place - 1] != index)
        place--;
    snprintf(number, 24, "%zu", place ? place - 1 : notes->count);
    if (place == 0 && notes->count == MAX_REPLY_PARTS)
        answer_fail(answer, TOO_MANY_PARTS);
    else if (place == 0)
        *ARENA_PUSH(&answer->arena, notes->indexes, notes->count) = index;
    return place == 0;
}

static void pass_item_event(struct answer *answer, struct slice event, struct slice type,
                            struct slice index, struct slice item) {
    struct notes *notes = answer_notes(answer, sizeof *notes);
    char number[24];
    bool is_new = renumber(answer, index.data ? count_of(index) : notes->finished_items, number);
    bool is_done = item.data && span_is(type, "response.output_item.done");
    if (answer->fault.status)
        return;
    answer->has_passed_a_part = true;
    scoped(buffer) struct buffer straight = { 0 };
    if (is_new && is_done) {
        struct slice added = SLICE("\"response.output_item.added\"");
        SPLICE(&straight, event, CHANGE("type", added), CHANGE("output_index", slice_of(number)));
        event_pass(answer->out, added, buffer_slice(&straight));
        straight.size = 0;
    }
    scoped(buffer) struct buffer whole_item = { 0 };
    if (is_done) {
        pass_item(&whole_item, item, NULL);
        notes->finished_items++;
    } else if (index.data && slice_is(index, number)) {
        event_pass(answer->out, type, event);
        return;
    }
    SPLICE(&straight, event, CHANGE("output_index", slice_of(number)),
           CHANGE_IF(is_done, "item", buffer_slice(&whole_item)));
    event_pass(answer->out, type, buffer_slice(&straight));
}

static void pass_last_event(struct answer *answer, struct slice event, struct slice type,
                            struct slice response) {
    if (!responses_note_outcome(answer, response))
        return;
    scoped(buffer) struct buffer inner = { 0 };
    scoped(buffer) struct buffer straight = { 0 };
    splice_items(&inner, either(response, SLICE("{}")), "output", pass_item, NULL);
    SPLICE(&straight, event, CHANGE("response", buffer_slice(&inner)));
    event_pass(answer->out, type, buffer_slice(&straight));
    answer->is_complete = true;
}

void responses_pass_event(struct answer *answer, struct slice event) {
    struct slice type, index, delta, item, response, sequence;
    PICK_MEMBERS(event, MEMBER("type", &type, A_STRING), MEMBER("output_index", &index, A_NUMBER),
                 MEMBER("delta", &delta, A_STRING), MEMBER("item", &item, AN_OBJECT),
                 MEMBER("response", &response, AN_OBJECT),
                 MEMBER("sequence_number", &sequence, A_NUMBER));
    answer->passed_bytes += inside_of(delta).size;
    if (span_is(type, "response.failed") || span_is(type, "error")) {
        responses_fail(answer, response, event);
        return;
    }
    answer->event_count = count_of(sequence) + 1;
    if (span_is(type, "response.created"))
        answer_begin(answer, span_member(response, "id"), span_member(response, "model"));
    if (index.data || item.data)
        pass_item_event(answer, event, type, index, item);
    else if (responses_is_last_event(type))
        pass_last_event(answer, event, type, response);
    else
        event_pass(answer->out, type, event);
}
