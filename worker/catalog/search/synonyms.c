#include "worker/catalog/search/synonyms.h"

#include "common/arena.h"
#include "common/map.h"
#include "worker/catalog/search/lexicon.h"
#include "worker/catalog/search/terms.h"

static struct arena arena;
static struct map groups;

static void keep_last(void *last, struct slice term, enum term_kind kind UNUSED) {
    *(const char **)last = arena_copy(&arena, term);
}

/* A longer Chinese word is known by its last pair of characters. */
static void add_group(const char *words) {
    struct strings *group = arena_allocate(&arena, sizeof *group);
    for (struct slice rest = slice_of(words), word; slice_split(&rest, ' ', &word);) {
        const char *term = "";
        terms_read(word, keep_last, (void *)&term);
        strings_add(group, &arena, term);
        map_put(&groups, slice_of(term), group);
    }
}

struct strings synonyms_of(struct slice term) {
    if (groups.count == 0)
        for (const char *const *words = lexicon_synonyms; *words; words++)
            add_group(*words);
    const struct strings *group = map_get(&groups, term);
    return group ? *group : (struct strings){ 0 };
}
