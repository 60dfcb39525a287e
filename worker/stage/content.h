/* content.h: the bytes of files, hashed and copied at a cost that holes do not add to. */
#pragma once
#include "common/slice.h"

struct content_digest {
    char bytes[32];
};

static inline struct slice content_digest_slice(const struct content_digest *digest) {
    return (struct slice){ digest->bytes, sizeof digest->bytes };
}

/* Lets libcrypto read what it must from the host, before confinement. */
void content_prepare(void);
struct content_digest content_sha256(struct slice bytes);
/* Reads `size` bytes of a file, and copies them to the empty file `copy` unless that is -1. The
 * digest does not depend on which zeros are holes. False with errno set. */
MUST_USE bool content_read(int file, uint64_t size, int copy, struct content_digest *digest);
