/* string_checker.h: checks the strings of a text for scan.c, a chunk ahead of it. */
#pragma once
#include "common/json/chunk.h"

struct string_checker {
    struct chunk chunk;        /* its closers are those not yet taken, up to the first fault */
    uint64_t continuations;    /* that the next chunk owes to this one's last character */
    const char *escapes_until; /* no escape that has been read lies past this */
    const char *pair_end;      /* of the last escape that was read whole */
    bool has_fault;
};

static inline struct string_checker string_checker_for(struct slice text) {
    return (struct string_checker){ .chunk = { .next = text.data, .end = text.data + text.size },
                                    .escapes_until = text.data,
                                    .pair_end = text.data };
}

bool string_checker_refill(struct string_checker *checker); /* for string_checker_next */

/* The place after the next string, or NULL if it is faulty. All before it must be valid JSON. */
static inline const char *string_checker_next(struct string_checker *checker) {
    if (!checker->chunk.closers && !string_checker_refill(checker))
        return NULL;
    return chunk_take(&checker->chunk, &checker->chunk.closers) + 1;
}

/* What is wrong with the faulty string at `*at`, which is moved to the fault. */
const char *string_find_fault(const char **at, const char *end);
