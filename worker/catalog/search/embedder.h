/* embedder.h: texts as vectors, from the model that `search.model` names, through the gate. */
#pragma once
#include "common/ipc/message.h"

#define MAX_EMBEDDED_TEXTS 32
#define MAX_DIMENSIONS 8192

/* Only its direction counts, so it is scaled to a byte for each dimension. */
struct vector {
    size_t dimensions;
    float length;
    int8_t values[];
};
/* From -1 to 1, for two of the same dimensions. */
float vector_cosine(const struct vector *one, const struct vector *other);

/* True if it is another model than before. */
bool embedder_configure(const struct message_index *settings);
/* False without a model, and for a while after a failure. */
bool embedder_is_ready(void);

enum embedding_outcome {
    EMBEDDING_MADE,
    EMBEDDING_REFUSED, /* fewer texts, or others, might do */
    EMBEDDING_FAILED
};
/* Runs once, from the loop. It may `take` the vectors, which are NULL unless they were made. */
typedef void embedding_handler(void *owner, enum embedding_outcome outcome,
                               struct vector **vectors);

/* The texts are copied. */
struct embedding *embedding_begin(const struct slice *texts, size_t count, embedding_handler *done,
                                  void *owner);
/* Its handler will not run. Accepts NULL. */
void embedding_abandon(struct embedding *embedding);
/* Logs why, and is not ready for a while. */
void embedder_rest(const char *why);
