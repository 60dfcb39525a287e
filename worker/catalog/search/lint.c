#include "worker/catalog/search/lint.h"

#include "common/ipc/search.h"
#include "common/json/write.h"
#include "worker/catalog/search/lexicon.h"
#include "worker/catalog/search/twins.h"

#define LEAST_TELLING_WORDS 3
#define LEAST_LIKENESS 0.85F

enum kind {
    KIND_VAGUE,
    KIND_LOOK_ALIKE,
    KIND_NO_LIMITS,
    KIND_COUNT
};
static const char *const kind_names[KIND_COUNT] = { "vague", "look_alike", "no_limits" };

struct linter {
    struct arena arena;
    const struct index *index;
    struct buffer *json;
    size_t counts[KIND_COUNT], left_out;
    struct twin *twins;
    struct map by_plain_name;

    /* For each term: whether it is vague, and the last tool (from 1) to have it in each place. */
    struct usage {
        bool is_vague;
        uint32_t in_name, in_description;
    } * usages;

    /* Of the tool in hand. */
    uint32_t place;
    float telling_words, words_beyond_name;
};

static void report(struct linter *linter, enum kind kind, const char *other, const char *message) {
    struct buffer *json = linter->json;
    linter->counts[kind]++;
    if (json->size > MAX_FINDINGS_BYTES - KiB(8)) {
        linter->left_out++;
        return;
    }
    put_json(json, NULL, SLICE("{"));
    put_text(json, "tool", linter->index->tools[linter->place].name);
    put_text(json, "kind", kind_names[kind]);
    put_unless_empty(json, "other", slice_of(other));
    put_text(json, "message", message);
    buffer_add_byte(json, '}');
}

static struct usage *usage_of(const struct linter *linter, struct slice text) {
    static struct usage of_no_tool;
    const struct term *term = index_find(linter->index, text);
    return term ? &linter->usages[term->number] : &of_no_tool;
}

static void note_vague(void *linter, struct slice text, enum term_kind kind UNUSED) {
    usage_of(linter, text)->is_vague = true;
}

static void note_name(void *linter, struct slice text, enum term_kind kind UNUSED) {
    usage_of(linter, text)->in_name = ((struct linter *)linter)->place + 1;
}

/* A Chinese word is about two characters. */
static void note_description(void *owner, struct slice text, enum term_kind kind) {
    struct linter *linter = owner;
    struct usage *usage = usage_of(linter, text);
    float words = kind == TERM_WORD ? 1 : kind == TERM_CHARACTER ? 0.5F : 0;
    if (words == 0 || usage->is_vague || usage->in_description == linter->place + 1)
        return;
    usage->in_description = linter->place + 1;
    linter->telling_words += words;
    linter->words_beyond_name += usage->in_name == linter->place + 1 ? 0 : words;
}

static void check_vagueness(struct linter *linter, const struct indexed_tool *tool) {
    linter->telling_words = linter->words_beyond_name = 0;
    terms_read(slice_of(tool->name), note_name, linter);
    terms_read(tool->description, note_description, linter);
    if (tool->description.size == 0)
        report(linter, KIND_VAGUE, NULL, "it has no description; say what it does, and to what");
    else if (linter->telling_words > 0 && linter->words_beyond_name == 0)
        report(linter, KIND_VAGUE, NULL,
               "its description only repeats its name; say what it acts on, and what it returns");
    else if (linter->telling_words < LEAST_TELLING_WORDS)
        report(linter, KIND_VAGUE, NULL,
               "its description says too little; say what it acts on, and what it returns");
}

/* Without case, separators and a plural's s: get_user and getUsers are the same. */
static struct slice plain_name(const char *name, struct arena *arena) {
    char *plain = arena_copy(arena, slice_of(name));
    size_t size = 0;
    for (; *name; name++)
        if (!strchr("_-", *name))
            plain[size++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    return (struct slice){ plain, size - (size > 1 && plain[size - 1] == 's') };
}

static bool mentions(const struct indexed_tool *tool, const struct indexed_tool *other) {
    const char *dot = strrchr(other->name, '.'), *name = dot ? dot + 1 : other->name;
    bool is_unmistakable = strpbrk(name, "_-") && !strstr(tool->name, name);
    return is_unmistakable && strstr(tool->description.data, name);
}

static void check_name(struct linter *linter, const struct indexed_tool *tool) {
    struct slice plain = plain_name(tool->name, &linter->arena);
    const struct indexed_tool *other = map_get(&linter->by_plain_name, plain);
    if (!other)
        map_put(&linter->by_plain_name, plain, (void *)tool);
    else
        report(
            linter, KIND_LOOK_ALIKE, other->name,
            arena_format(&linter->arena, "its name is almost that of %s; rename one", other->name));
}

/* Two that are each other's twin make one finding. */
static void check_twin(struct linter *linter, const struct indexed_tool *tool) {
    struct twin twin = linter->twins[linter->place];
    const struct indexed_tool *other = &linter->index->tools[twin.place];
    bool was_seen = twin.place < linter->place && linter->twins[twin.place].place == linter->place;
    if (twin.likeness < LEAST_LIKENESS || was_seen || mentions(tool, other) ||
        mentions(other, tool))
        return;
    report(linter, KIND_LOOK_ALIKE, other->name,
           arena_format(&linter->arena,
                        "its description shares %.0f%% of its words with that of %s; say how they "
                        "differ",
                        (double)twin.likeness * 100, other->name));
}

static void check_limits(struct linter *linter, const struct indexed_tool *tool) {
    if (!lexicon_states_a_limit(tool->description))
        report(linter, KIND_NO_LIMITS, NULL,
               "it never says when not to use it; add a sentence such as \"Not for ...\"");
}

void lint_tools(const struct index *index, const bool *is_candidate, struct buffer *json) {
    static void (*const checks[])(struct linter *,
                                  const struct indexed_tool *) = { check_vagueness, check_name,
                                                                   check_twin, check_limits };
    struct linter linter = { .index = index, .json = json };
    linter.usages = arena_allocate(&linter.arena, index->term_count * sizeof *linter.usages);
    linter.twins = twins_find(index, is_candidate, &linter.arena);
    terms_read(slice_of(lexicon_vague_words), note_vague, &linter);
    buffer_add_text(json, "{\"findings\":[");
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        for (linter.place = 0; linter.place < index->tool_count; linter.place++)
            if (is_candidate[linter.place])
                checks[i](&linter, &index->tools[linter.place]);
    buffer_add_byte(json, ']');

    size_t checked = 0;
    for (size_t place = 0; place < index->tool_count; place++)
        checked += is_candidate[place];
    put_number(json, "tools", checked);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        put_number(json, kind_names[kind], linter.counts[kind]);
    put_number(json, "left_out", linter.left_out);
    buffer_add_byte(json, '}');
    drop_map(&linter.by_plain_name);
    drop_arena(&linter.arena);
}
