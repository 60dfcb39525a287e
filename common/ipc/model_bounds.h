/* model_bounds.h: a conversation carries its images, and Anthropic takes 32 MB of it. */
#pragma once
#include "common/bounds.h"

#define MAX_MODEL_REQUEST_BYTES MiB(32)

static inline size_t most_request_bytes(bool is_for_a_model) {
    return is_for_a_model ? MAX_MODEL_REQUEST_BYTES : MAX_MESSAGE_BYTES;
}
