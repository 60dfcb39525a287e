/* spellings.h: the terms of an index that are spelt much like a given one. That finds a word that
 * was mistyped, run together with another, or derived in a way that the stemmer does not know.
 * Only terms that are all ASCII letters take part. */
#pragma once
#include "worker/catalog/search/index.h"

/* Lies in the index's arena. */
struct spellings *spellings_build(struct index *index);

/* `likeness` is at most 1, and depends on the two spellings alone. */
typedef void spelling_handler(void *owner, const struct term *term, float likeness);
void spellings_find(const struct index *index, struct slice text, spelling_handler *handle,
                    void *owner);
