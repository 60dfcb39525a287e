/* oversize.h: whose answer a message was, when it is too large to keep. */
#pragma once
#include "common/slice.h"

/* From the first and the last few hundred bytes. 0 unless it is an answer, with a number for an id
 * that stands before or after its payload. */
uint64_t oversize_answer_id(struct slice beginning, struct slice ending);

#define OVERSIZE_END_BYTES ((size_t)256)

/* The same, from the two ends of `text`, whatever is between them. */
static inline uint64_t oversize_answer_id_in(struct slice text) {
    return oversize_answer_id(slice_head(text, OVERSIZE_END_BYTES),
                              slice_after(text, text.size - MIN(text.size, OVERSIZE_END_BYTES)));
}
