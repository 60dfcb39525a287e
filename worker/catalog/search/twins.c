#include "worker/catalog/search/twins.h"

#include <stdlib.h>

#define RAREST_TERMS 6
#define NEIGHBOURS 12 /* on either side, among the tools that have a term */

struct places {
    uint32_t *items;
    size_t count;
};

/* A term of a tool's description. */
struct mention {
    const struct places *users;
    size_t position; /* of the tool, among them */
};

struct profile {
    struct mention *mentions; /* in the order of `users` in memory, which is the rarest first */
    size_t count;
    uint32_t last_compared_with; /* a place, from 1 */
};

static int by_rarity(const void *one, const void *other) {
    size_t a = ((const struct places *)one)->count, b = ((const struct places *)other)->count;
    return (a > b) - (a < b);
}

static struct profile *profiles_of(const struct index *index, const bool *is_candidate,
                                   struct arena *arena) {
    struct places *users = arena_allocate(arena, index->term_count * sizeof *users);
    for (size_t number = 0; number < index->term_count; number++) {
        const struct term *term = index->terms[number];
        for (size_t i = 0; i < term->count; i++) {
            const struct posting *posting = &term->postings[i];
            if (posting->is_described && is_candidate[posting->place])
                *ARENA_PUSH(arena, users[number].items, users[number].count) = posting->place;
        }
    }
    qsort(users, index->term_count, sizeof *users, by_rarity);
    struct profile *profiles = arena_allocate(arena, index->tool_count * sizeof *profiles);
    for (size_t number = 0; number < index->term_count; number++) {
        for (size_t i = 0; i < users[number].count; i++) {
            struct profile *profile = &profiles[users[number].items[i]];
            *ARENA_PUSH(arena, profile->mentions, profile->count) =
                (struct mention){ &users[number], i };
        }
    }
    return profiles;
}

static float likeness_of(const struct profile *one, const struct profile *other) {
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < one->count && j < other->count;) {
        const struct places *a = one->mentions[i].users, *b = other->mentions[j].users;
        shared += a == b;
        i += a <= b;
        j += b <= a;
    }
    return 2 * (float)shared / (float)(one->count + other->count);
}

static void compare_with_neighbours(struct profile *profiles, uint32_t place,
                                    const struct mention *mention, struct twin *twin) {
    size_t end = MIN(mention->position + NEIGHBOURS + 1, mention->users->count);
    for (size_t i = mention->position - MIN(mention->position, NEIGHBOURS); i < end; i++) {
        uint32_t other = mention->users->items[i];
        if (other == place || profiles[other].last_compared_with == place + 1)
            continue;
        profiles[other].last_compared_with = place + 1;
        float likeness = likeness_of(&profiles[place], &profiles[other]);
        if (likeness > twin->likeness)
            *twin = (struct twin){ other, likeness };
    }
}

struct twin *twins_find(const struct index *index, const bool *is_candidate, struct arena *arena) {
    struct profile *profiles = profiles_of(index, is_candidate, arena);
    struct twin *twins = arena_allocate(arena, index->tool_count * sizeof *twins);
    for (uint32_t place = 0; place < index->tool_count; place++) {
        const struct profile *profile = &profiles[place];
        for (size_t i = 0, used = 0; i < profile->count && used < RAREST_TERMS; i++) {
            compare_with_neighbours(profiles, place, &profile->mentions[i], &twins[place]);
            used += profile->mentions[i].users->count > 1;
        }
    }
    return twins;
}
