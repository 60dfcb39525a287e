/* ranking.h: how well tools answer to the words of a query, by BM25F. Every figure is taken over
 * the candidates alone, so the other tools change nothing in the outcome. */
#pragma once
#include "worker/catalog/search/index.h"

#define MAX_QUERY_TERMS 256 /* different ones; any more are passed over */

/* `is_candidate` and `scores` have an item for each tool. A score of 0 is no match. */
void ranking_score(const struct index *index, const bool *is_candidate, struct slice query,
                   float *scores);
/* Fills `best` with the places of at most `limit` tools that score above 0, and returns how many.
 * Equals stay in the index's order. */
size_t ranking_choose(const float *scores, size_t tool_count, uint32_t *best, size_t limit);
