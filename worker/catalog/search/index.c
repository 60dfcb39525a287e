#include "worker/catalog/search/index.h"

#include "common/ipc/message.h"
#include "common/json/scan.h"
#include "common/text.h"
#include "worker/catalog/search/lexicon.h"
#include "worker/catalog/search/spellings.h"

#include <stdlib.h>
#include <sys/random.h>

#define NAME_WEIGHT 2.0F
#define EXCLUSION_WEIGHT 0.05F /* "Not for reading a file" should not be found by "read" */
#define MAX_SCHEMA_DEPTH 12

struct builder {
    struct index *index;
    struct buffer spare;
    size_t room; /* for more of the parameters' text */

    /* Of the text that is being read, which is the last tool's. */
    enum zone zone;
    float weight;
    bool is_description;
};

/* Servers choose the terms, so the map's keys start with bytes that they cannot know. */
struct key {
    uint64_t salt;
    char text[MAX_TERM_BYTES];
};

static struct slice key_for(const struct index *index, struct slice text, struct key *key) {
    key->salt = index->salt;
    memcpy(key->text, text.data, text.size);
    return (struct slice){ (const char *)key, sizeof key->salt + text.size };
}

const struct term *index_find(const struct index *index, struct slice text) {
    struct key key;
    return map_get(&index->by_text, key_for(index, text, &key));
}

static struct term *find_or_add(struct index *index, struct slice text) {
    struct key bytes;
    struct slice key = key_for(index, text, &bytes);
    struct term *term = map_get(&index->by_text, key);
    if (term)
        return term;
    key = arena_keep(&index->arena, key);
    term = arena_allocate(&index->arena, sizeof *term);
    term->text = slice_after(key, sizeof index->salt);
    term->number = (uint32_t)index->term_count;
    *ARENA_PUSH(&index->arena, index->terms, index->term_count) = term;
    map_put(&index->by_text, key, term);
    return term;
}

static void count_term(void *owner, struct slice text, enum term_kind kind) {
    struct builder *builder = owner;
    struct term *term = find_or_add(builder->index, text);
    uint32_t place = (uint32_t)builder->index->tool_count - 1;
    if (term->count == 0 || term->postings[term->count - 1].place != place)
        ARENA_PUSH(&builder->index->arena, term->postings, term->count)->place = place;
    struct posting *posting = &term->postings[term->count - 1];
    posting->counts[builder->zone] += builder->weight;
    posting->is_described |= builder->is_description && kind != TERM_CHARACTER;
    if (kind != TERM_CHARACTER)
        builder->index->tools[place].lengths[builder->zone] += builder->weight;
}

static void add_text(struct builder *builder, struct slice text, enum zone zone, float weight) {
    builder->zone = zone;
    builder->weight = weight;
    terms_read(text, count_term, builder);
}

static struct slice text_of(struct builder *builder, struct slice value) {
    if (span_kind(value) != SPAN_STRING)
        return SLICE("");
    return utf8_head(span_characters(value, &builder->spare), MAX_INDEXED_BYTES);
}

static void add_description(struct builder *builder, struct slice rest) {
    builder->is_description = true;
    for (struct slice excluded; (excluded = lexicon_find_exclusion(rest)).data;) {
        size_t before = (size_t)(excluded.data - rest.data);
        add_text(builder, slice_head(rest, before), ZONE_PURPOSE, 1);
        add_text(builder, excluded, ZONE_PURPOSE, EXCLUSION_WEIGHT);
        rest = slice_after(rest, before + excluded.size);
    }
    add_text(builder, rest, ZONE_PURPOSE, 1);
    builder->is_description = false;
}

static void add_parameter_text(struct builder *builder, struct slice value) {
    struct slice text = utf8_head(text_of(builder, value), builder->room);
    builder->room -= text.size;
    add_text(builder, text, ZONE_PARAMETERS, 1);
}

static bool holds_schemas_by_name(struct slice keyword) {
    return span_is(keyword, "properties") || span_is(keyword, "$defs") ||
           span_is(keyword, "definitions");
}

/* The names, titles, descriptions and choices in a schema, or in an array of them. */
static void add_schema(struct builder *builder, struct slice schema, unsigned depth) {
    if (depth == MAX_SCHEMA_DEPTH)
        return;
    for (struct span_walk member = span_walk(schema); builder->room && span_next(&member);) {
        if (span_is(member.key, "description") || span_is(member.key, "title")) {
            add_parameter_text(builder, member.value);
        } else if (span_is(member.key, "enum") || holds_schemas_by_name(member.key)) {
            for (struct span_walk item = span_walk(member.value); span_next(&item);) {
                add_parameter_text(builder, item.in_object ? item.key : item.value);
                add_schema(builder, item.value, depth + 1);
            }
        } else {
            add_schema(builder, member.value, depth + 1);
        }
    }
}

static void add_tool(struct builder *builder, const struct listing *listing) {
    struct index *index = builder->index;
    struct slice definition;
    struct error ignored;
    if (!span_scan(listing->definition, &definition, &ignored))
        definition = (struct slice){ 0 };
    struct slice description = listing->description[0]
                                   ? utf8_head(slice_of(listing->description), MAX_INDEXED_BYTES)
                                   : text_of(builder, span_member(definition, "description"));
    description = arena_keep(&index->arena, description);
    *ARENA_PUSH(&index->arena, index->tools, index->tool_count) =
        (struct indexed_tool){ arena_copy_text(&index->arena, listing->name),
                               arena_copy_text(&index->arena, listing->alias),
                               arena_copy_text(&index->arena, listing->tags),
                               .description = description };
    struct slice title = span_member(definition, "title");
    if (span_kind(title) != SPAN_STRING)
        title = span_member(span_member(definition, "annotations"), "title");
    add_text(builder, slice_of(listing->name), ZONE_PURPOSE, NAME_WEIGHT);
    add_text(builder, slice_of(listing->tags), ZONE_PURPOSE, 1);
    add_text(builder, text_of(builder, title), ZONE_PURPOSE, 1);
    add_description(builder, description);
    builder->room = MAX_INDEXED_BYTES;
    add_schema(builder, span_member(definition, "inputSchema"), 0);
}

struct index *index_build(struct slice listings) {
    struct index *index = allocate(sizeof *index);
    if (getrandom(&index->salt, sizeof index->salt, 0) < 0)
        abort();
    struct builder builder = { .index = index };
    for (struct listing tool; listings.size > 0 && record_read(listing_layout, &listings, &tool);)
        add_tool(&builder, &tool);
    drop_buffer(&builder.spare);
    index->spellings = spellings_build(index);
    return index;
}

void drop_index(struct index **pointer) {
    struct index *index = take(*pointer);
    if (!index)
        return;
    drop_map(&index->by_text);
    drop_arena(&index->arena);
    free(index);
}
