#include "supervisor/registry/catalog.h"
#include "supervisor/registry/discovery.h"
#include "supervisor/registry/draft.h"
#include "supervisor/registry/names.h"
#include "tests/support/random.h"
#include "tests/support/site.h"

#define NAMES 6
#define ABSENT 0

static const char *const names[NAMES] = { "a", "b", "c", "d", "e", "f" };
static const char *const wordings[] = { "", "one", "two", "three" };

static struct catalog_entry listed_as(const char *name, const char *wording) {
    return (struct catalog_entry){
        name, .problem = "", .pending = { slice_of(wording), .definition = slice_of(wording) }
    };
}

static void replace(struct catalog **catalog, struct catalog *next) {
    cr_assert(next);
    drop_catalog(catalog);
    *catalog = next;
}

static const struct catalog_entry *entry_of(const struct catalog *catalog, const char *name) {
    static const struct catalog_entry none;
    for (size_t i = 0; i < catalog->count; i++)
        if (strcmp(catalog->tools[i].name, name) == 0)
            return &catalog->tools[i];
    return &none;
}

Test(catalog, whatever_is_listed_in_whatever_order_only_acceptance_moves_a_pin) {
    scoped(catalog) struct catalog *catalog = NULL;
    int pinned[NAMES], listed[NAMES];
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct catalog_entry tools[NAMES];
        struct catalog_listing listing = { tools, .count = 0 };
        for (int i = 0, first = (int)random_below(&seed, NAMES); i < NAMES; i++) {
            int k = (first + i) % NAMES;
            listed[k] = (int)random_below(&seed, COUNT_OF(wordings));
            pinned[k] = catalog ? pinned[k] : listed[k];
            if (listed[k] != ABSENT)
                tools[listing.count++] = listed_as(names[k], wordings[listed[k]]);
        }
        replace(&catalog, catalog_after_listing(catalog, &listing, true));
        int chosen = (int)random_below(&seed, NAMES);
        const struct catalog_entry *accepted = entry_of(catalog, names[chosen]);
        if (edition_exists(&accepted->pending)) {
            replace(&catalog, catalog_after_accepting(catalog, &accepted, 1));
            pinned[chosen] = listed[chosen];
        }
        for (int k = 0; k < NAMES; k++) {
            const struct catalog_entry *entry = entry_of(catalog, names[k]);
            cr_assert_eq(entry->is_listed, listed[k] != ABSENT);
            cr_assert(slice_is(entry->pinned.definition, wordings[pinned[k]]));
            cr_assert(slice_is(entry->pending.definition,
                               wordings[listed[k] == pinned[k] ? ABSENT : listed[k]]));
        }
    }
    struct slice cut = slice_head(catalog->bytes, catalog->bytes.size - 1);
    cr_assert_null(catalog_read(cut));
}

Test(catalog, other_bytes_under_a_pinned_digest_are_never_taken) {
    struct catalog_entry tool = listed_as("a", "one");
    struct catalog_listing listing = { &tool, .count = 1 };
    scoped(catalog) struct catalog *first = catalog_after_listing(NULL, &listing, true);
    tool.pending.definition = SLICE("poisoned");
    tool.pending.hints = TOOL_READ_ONLY;
    scoped(catalog) struct catalog *second = catalog_after_listing(first, &listing, true);
    cr_assert(slice_equal(first->bytes, second->bytes));
}

Test(catalog, a_server_that_renames_its_tools_for_ever_fills_nothing_up) {
    scoped(catalog) struct catalog *catalog = NULL;
    for (int round = 0; round < 4; round++) {
        static struct catalog_entry tools[4000];
        scoped(arena) struct arena arena = { 0 };
        for (size_t i = 0; i < COUNT_OF(tools); i++)
            tools[i] = listed_as(arena_format(&arena, "%d-%zu", round, i), "one");
        struct catalog_listing listing = { tools, .count = COUNT_OF(tools) };
        replace(&catalog, catalog_after_listing(catalog, &listing, false));
    }
    cr_assert_leq(catalog->count, 4000 + 8192);
    cr_assert(entry_of(catalog, "3-3999")->is_listed);
}

Test(catalog, a_worker_that_announces_nonsense_or_without_end_has_broken_the_protocol) {
    struct digest digest = { 0 };
    struct message sound = { MSG_ANNOUNCE, .announce = { .name = "a",
                                                         .tags = "",
                                                         .problem = "",
                                                         .definition = SLICE("{}"),
                                                         .digest = digest_slice(&digest) } };
    struct message unsound = sound;
    unsound.announce.digest.size = 1;
    struct error err;
    cr_assert(!discovery_on_message("s", &unsound, &err));
    size_t taken = 0;
    while (taken <= MAX_SERVER_TOOLS && discovery_on_message("s", &sound, &err))
        taken++;
    cr_assert_eq(taken, MAX_SERVER_TOOLS);
    discovery_abandon("s");
    cr_assert(discovery_on_message("s", &sound, &err));
    discovery_abandon("s");
}

Test(catalog, any_bytes_make_a_valid_name_within_the_namespace) {
    static const char letters[] = "aZ9_-.. /*\n\xe6\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        scoped(arena) struct arena arena = { 0 };
        char upstream[257] = "";
        for (int i = 0, size = (int)random_below(&seed, round % 2 ? 256 : 4); i < size; i++)
            upstream[i] = letters[random_below(&seed, round % 3 ? sizeof letters - 1 : 5)];
        const char *namespace = round % 5 ? "team.notes" : "";
        const char *name = names_within(namespace, upstream, false, &arena);
        const char *alias = names_alias(name, &arena);
        cr_assert(name_is_valid(slice_of(name)), "%s", name);
        cr_assert(strlen(alias) <= 64 && !strchr(alias, '.') && name_is_valid(slice_of(alias)));
        cr_assert(slice_starts_with(slice_of(alias), slice_of(names_prefix(namespace, &arena))));
    }
}
