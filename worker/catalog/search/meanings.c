#include "worker/catalog/search/meanings.h"

#include "common/text.h"

#include <math.h>
#include <sha2.h>
#include <stdlib.h>

#define FEW_TOOLS 256
#define MEANING_SHARE 0.65F

struct meaning {
    uint8_t digest[SHA256_DIGEST_LENGTH]; /* of its text */
    struct vector *vector;                /* or NULL */
};

static const struct index *followed;
static void (*on_progressed)(void);
static struct meaning *meanings; /* for each tool */
static size_t meaning_count;

/* The fetching goes through the tools once. */
static struct embedding *request;
static size_t next, asked[MAX_EMBEDDED_TEXTS], asked_count, most_at_once;

static struct slice text_of(size_t place, struct arena *arena) {
    const struct indexed_tool *tool = &followed->tools[place];
    const char *text = arena_format(arena, "%s: %.*s", tool->name,
                                    SLICE_ARGS(utf8_head(tool->description, MAX_EMBEDDED_BYTES)));
    return utf8_head(slice_of(text), MAX_EMBEDDED_BYTES);
}

static void start_over(void) {
    embedding_abandon(take(request));
    next = 0;
    most_at_once = MAX_EMBEDDED_TEXTS;
}

void meanings_forget(void) {
    start_over();
    for (size_t i = 0; i < meaning_count; i++)
        drop_memory((void *)&meanings[i].vector);
}

void meanings_follow(const struct index *index, void (*on_progress)(void)) {
    scoped(map) struct map known = { 0 };
    for (size_t i = 0; i < meaning_count; i++)
        map_put(&known, MAP_KEY(meanings[i].digest), &meanings[i]);
    followed = index;
    on_progressed = on_progress;
    struct meaning *fresh = allocate((index->tool_count + 1) * sizeof *fresh);
    for (size_t i = 0; i < index->tool_count; i++) {
        scoped(arena) struct arena arena = { 0 };
        struct slice text = text_of(i, &arena);
        SHA2_CTX hasher;
        SHA256Init(&hasher);
        SHA256Update(&hasher, (const uint8_t *)text.data, text.size);
        SHA256Final(fresh[i].digest, &hasher);
        struct meaning *same = map_get(&known, MAP_KEY(fresh[i].digest));
        fresh[i].vector = same ? take(same->vector) : NULL;
    }
    meanings_forget();
    free(meanings);
    meanings = fresh;
    meaning_count = index->tool_count;
}

/* Providers differ in how many texts they take, so a refusal is tried again with half. */
static void on_vectors(void *owner UNUSED, enum embedding_outcome outcome,
                       struct vector **vectors) {
    request = NULL;
    for (size_t i = 0; i < asked_count; i++)
        meanings[asked[i]].vector = take(vectors[i]);
    if (outcome == EMBEDDING_REFUSED && asked_count > 1) {
        most_at_once = asked_count / 2;
    } else if (outcome == EMBEDDING_REFUSED) {
        next = asked[0] + 1;
        most_at_once = MAX_EMBEDDED_TEXTS;
        embedder_rest("the model refused a tool's description");
    }
    meanings_fetch();
    on_progressed();
}

void meanings_fetch(void) {
    if (request || !embedder_is_ready())
        return;
    while (next < meaning_count && meanings[next].vector)
        next++;
    scoped(arena) struct arena arena = { 0 };
    struct slice texts[MAX_EMBEDDED_TEXTS];
    asked_count = 0;
    for (size_t place = next; place < meaning_count && asked_count < most_at_once; place++) {
        if (!meanings[place].vector) {
            texts[asked_count] = text_of(place, &arena);
            asked[asked_count++] = place;
        }
    }
    if (asked_count > 0)
        request = embedding_begin(texts, asked_count, on_vectors, NULL);
}

bool meanings_are_imminent(void) {
    size_t missing = 0;
    for (size_t place = next; request && place < meaning_count; place++)
        missing += !meanings[place].vector;
    return missing > 0 && missing <= FEW_TOOLS;
}

/* Both measures are first scaled to end at 1. Models differ in how near they put unrelated texts,
 * so nearness counts from that of the farthest candidate. */
void meanings_blend(const struct vector *query, const bool *is_candidate, float *scores) {
    scoped(memory) float *cosines = allocate((meaning_count + 1) * sizeof *cosines);
    float nearest = -1, farthest = 1, best_score = 0;
    for (size_t i = 0; i < meaning_count; i++) {
        const struct vector *vector = is_candidate[i] ? meanings[i].vector : NULL;
        if (vector && vector->dimensions != query->dimensions) {
            meanings_forget(); /* the provider has put another model under the same name */
            return;
        }
        cosines[i] = vector ? vector_cosine(query, vector) : NAN;
        nearest = fmaxf(nearest, cosines[i]);
        farthest = fminf(farthest, cosines[i]);
        best_score = fmaxf(best_score, scores[i]);
    }
    for (size_t i = 0; i < meaning_count && nearest > farthest; i++) {
        float words = scores[i] > 0 ? scores[i] / best_score : 0;
        float meaning = isnan(cosines[i]) ? words : (cosines[i] - farthest) / (nearest - farthest);
        scores[i] = MEANING_SHARE * meaning + (1 - MEANING_SHARE) * words;
    }
}
