#include "worker/model/authors.h"

#include "worker/shared/dialects/members.h"

#define PLACES (1 << 18)

/* Both are hashes. A new id takes its place from whichever had it. */
static struct authorship { uint64_t id, caller; } * places;

static uint64_t hash_of_id(struct slice id) {
    scoped(buffer) struct buffer spare = { 0 };
    return hash_of(span_characters(id, &spare));
}

static void note(struct slice object, uint64_t caller) {
    struct slice id = span_member(object, "id");
    if (!has_text(id))
        return;
    uint64_t hash = hash_of_id(id);
    places = places ?: allocate(PLACES * sizeof *places);
    if (places[hash % PLACES].id != hash)
        places[hash % PLACES] = (struct authorship){ hash, caller };
}

static void note_response(struct slice response, uint64_t caller) {
    note(response, caller);
    for (struct span_walk walk = span_walk(span_member(response, "output")); span_next(&walk);)
        note(walk.value, caller);
}

void authors_note(struct slice output, uint64_t caller) {
    if (slice_starts_with(output, SLICE("{"))) {
        note_response(output, caller);
        return;
    }
    for (struct slice line, response, item; slice_split(&output, '\n', &line);) {
        if (!slice_starts_with(line, SLICE("data: {")))
            continue;
        PICK_MEMBERS(slice_after(line, strlen("data: ")), MEMBER("response", &response, AN_OBJECT),
                     MEMBER("item", &item, AN_OBJECT));
        note_response(response, caller);
        note(item, caller);
    }
}

static bool is_allowed(struct slice id, uint64_t caller, struct error *err) {
    if (!places || !has_text(id))
        return true;
    uint64_t hash = hash_of_id(id);
    const struct authorship *known = &places[hash % PLACES];
    return known->id != hash || known->caller == caller ||
           fail(err, ERR_INVALID_ARGUMENTS,
                "%.*s was made for another caller; send the conversation itself, without its ids",
                SLICE_ARGS(id));
}

bool authors_allow(struct slice request, uint64_t caller, struct error *err) {
    struct slice previous, input;
    PICK_MEMBERS(request, MEMBER("previous_response_id", &previous, A_STRING),
                 MEMBER("input", &input, AN_ARRAY));
    for (struct span_walk walk = span_walk(input); span_next(&walk);)
        if (!is_allowed(span_member(walk.value, "id"), caller, err))
            return false;
    return is_allowed(previous, caller, err);
}
