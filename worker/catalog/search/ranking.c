#include "worker/catalog/search/ranking.h"

#include "worker/catalog/search/spellings.h"
#include "worker/catalog/search/synonyms.h"

#include <math.h>

#define SATURATION 2.0F    /* BM25's k1 */
#define LENGTH_COUNTS 0.5F /* its b */
#define SYNONYM_WEIGHT 0.6F

static const float zone_weights[ZONE_COUNT] = { [ZONE_PURPOSE] = 1, [ZONE_PARAMETERS] = 0.25F };
static const float kind_weights[TERM_KIND_COUNT] = {
    [TERM_WORD] = 1,         [TERM_COMMON] = 0.3F, [TERM_PART] = 0.5F,
    [TERM_CHARACTER] = 0.2F, [TERM_PAIR] = 1,
};

struct query_term {
    struct slice text;
    float weight;
    unsigned repeats;
};

struct ranking {
    struct arena arena;
    const struct index *index;
    const bool *is_candidate;
    size_t candidate_count;
    float (*scales)[ZONE_COUNT]; /* what a tool's counts are worth, given its lengths */
    struct query_term terms[MAX_QUERY_TERMS];
    size_t term_count;

    /* Of the query's term in hand. A tool scores for the best of the terms that stand for it. */
    const struct term *exact;
    float most_rarity;
    float *best;
    uint32_t *matched;
    size_t matched_count;
};

static void add_query_term(void *owner, struct slice text, enum term_kind kind) {
    struct ranking *ranking = owner;
    size_t i = 0;
    while (i < ranking->term_count && !slice_equal(ranking->terms[i].text, text))
        i++;
    if (i == MAX_QUERY_TERMS)
        return;
    if (i == ranking->term_count)
        ranking->terms[ranking->term_count++].text = arena_keep(&ranking->arena, text);
    ranking->terms[i].weight = MAX(ranking->terms[i].weight, kind_weights[kind]);
    ranking->terms[i].repeats++;
}

static void weigh_lengths(struct ranking *ranking) {
    const struct index *index = ranking->index;
    float totals[ZONE_COUNT] = { 0 };
    for (size_t place = 0; place < index->tool_count; place++) {
        ranking->candidate_count += ranking->is_candidate[place];
        for (size_t zone = 0; zone < ZONE_COUNT && ranking->is_candidate[place]; zone++)
            totals[zone] += index->tools[place].lengths[zone];
    }
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) {
        float per_term = LENGTH_COUNTS * (float)ranking->candidate_count / MAX(totals[zone], 1);
        for (size_t place = 0; place < index->tool_count; place++)
            ranking->scales[place][zone] =
                zone_weights[zone] /
                (1 - LENGTH_COUNTS + per_term * index->tools[place].lengths[zone]);
    }
}

/* A term that no candidate has is the rarest, whether or not the index has it. */
static float rarity_of(const struct ranking *ranking, const struct term *term) {
    size_t count = 0;
    for (size_t i = 0; term && i < term->count; i++)
        count += ranking->is_candidate[term->postings[i].place];
    return logf(((float)ranking->candidate_count + 1) / ((float)count + 0.5F));
}

static void match(struct ranking *ranking, const struct term *term, float weight) {
    for (size_t i = 0; term && i < term->count; i++) {
        const struct posting *posting = &term->postings[i];
        if (!ranking->is_candidate[posting->place])
            continue;
        float count = 0, *best = &ranking->best[posting->place];
        for (size_t zone = 0; zone < ZONE_COUNT; zone++)
            count += posting->counts[zone] * ranking->scales[posting->place][zone];
        float score = weight * count / (count + SATURATION);
        if (*best == 0 && score > 0)
            ranking->matched[ranking->matched_count++] = posting->place;
        *best = MAX(*best, score);
    }
}

/* However rare it is, it is worth less than the term that was asked for. */
static void match_stand_in(void *owner, const struct term *term, float likeness) {
    struct ranking *ranking = owner;
    if (term && term != ranking->exact)
        match(ranking, term, likeness * fminf(rarity_of(ranking, term), ranking->most_rarity));
}

static void score_term(struct ranking *ranking, const struct query_term *term, float *scores) {
    ranking->exact = index_find(ranking->index, term->text);
    ranking->most_rarity = rarity_of(ranking, ranking->exact);
    match(ranking, ranking->exact, ranking->most_rarity);
    struct strings synonyms = synonyms_of(term->text);
    for (size_t i = 0; i < synonyms.count; i++)
        match_stand_in(ranking, index_find(ranking->index, slice_of(synonyms.items[i])),
                       SYNONYM_WEIGHT);
    spellings_find(ranking->index, term->text, match_stand_in, ranking);

    float weight = term->weight * sqrtf((float)term->repeats);
    while (ranking->matched_count > 0) {
        uint32_t place = ranking->matched[--ranking->matched_count];
        scores[place] += weight * ranking->best[place];
        ranking->best[place] = 0;
    }
}

void ranking_score(const struct index *index, const bool *is_candidate, struct slice query,
                   float *scores) {
    struct ranking ranking = { .index = index, .is_candidate = is_candidate };
    size_t count = index->tool_count;
    ranking.scales = arena_allocate(&ranking.arena, count * sizeof *ranking.scales);
    ranking.best = arena_allocate(&ranking.arena, count * sizeof *ranking.best);
    ranking.matched = arena_allocate(&ranking.arena, count * sizeof *ranking.matched);
    weigh_lengths(&ranking);
    terms_read(query, add_query_term, &ranking);
    for (size_t i = 0; i < ranking.term_count; i++)
        score_term(&ranking, &ranking.terms[i], scores);
    drop_arena(&ranking.arena);
}

size_t ranking_choose(const float *scores, size_t tool_count, uint32_t *best, size_t limit) {
    size_t count = 0;
    for (uint32_t place = 0; place < tool_count; place++) {
        if (scores[place] <= (count == limit ? scores[best[count - 1]] : 0))
            continue;
        count = MIN(count + 1, limit);
        size_t at = count - 1;
        for (; at > 0 && scores[best[at - 1]] < scores[place]; at--)
            best[at] = best[at - 1];
        best[at] = place;
    }
    return count;
}
