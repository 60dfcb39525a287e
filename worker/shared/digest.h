/* digest.h: SHA-256, to tell whether two things are the same without keeping both. */
#pragma once
#include "common/slice.h"

struct digest {
    unsigned char bytes[32];
};

struct digest digest_of_bytes(struct slice bytes);
/* Of scanned JSON, however it is spelt and ordered. */
struct digest digest_of_json(struct slice value);

static inline bool digests_are_equal(const struct digest *one, const struct digest *other) {
    return memcmp(one, other, sizeof *one) == 0;
}
