/* oversize.h: whose answer a message was, when it is too large to keep. */
#pragma once
#include "common/slice.h"

/* From the first and the last few hundred bytes. 0 unless it is an answer, with a number for an id
 * that stands before or after its payload. */
uint64_t oversize_answer_id(struct slice beginning, struct slice ending);
