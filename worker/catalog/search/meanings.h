/* meanings.h: the vectors of an index's tools. They are fetched in the background, and kept for as
 * long as a tool's name and description, and the model, stay the same. */
#pragma once
#include "worker/catalog/search/embedder.h"
#include "worker/catalog/search/index.h"

#define MAX_EMBEDDED_BYTES KiB(1) /* of one text; small models take no more than 512 tokens */

/* `index` is borrowed until the next call. `on_progress` runs after each request for vectors. */
void meanings_follow(const struct index *index, void (*on_progress)(void));
void meanings_forget(void);
/* Goes on with those that are missing, if the embedder is ready. */
void meanings_fetch(void);
/* Whether the last few are on their way, and so are worth waiting for. */
bool meanings_are_imminent(void);
/* Mixes each candidate's nearness to `query` into its score from ranking_score. */
void meanings_blend(const struct vector *query, const bool *is_candidate, float *scores);
