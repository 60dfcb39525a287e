/* chunk.h: finds the strings of a JSON text 64 bytes at a time, since in dense records tokens are
 * only a few bytes apart. A mask has a bit for each byte of a chunk, the first byte lowest. */
#pragma once
#include "common/json/lexical.h"

#define CHUNK_BYTES 64

/* Zeroed but for `next` and `end`, it is ready to read from any place outside a string. */
struct chunk {
    const char *start, *next, *end;
    const char *bytes; /* from `start`, or a copy that is padded with NUL past `end` */
    uint64_t escaped;  /* the byte after each backslash that is not itself escaped */
    uint64_t inside;   /* each string, from its opening quote to just before its closing one */
    uint64_t closers;
    bool ends_in_escape;
    char padded[CHUNK_BYTES];
};

/* The mask of the bytes for which `test`, an expression in `block`, holds. */
#define CHUNK_MARK(chunk, test)                                                                    \
    ({                                                                                             \
        uint64_t mask_ = 0;                                                                        \
        _Pragma("GCC unroll 4") for (size_t i_ = 0; i_ < CHUNK_BYTES;                              \
                                     i_ += sizeof(lexical_block)) {                                \
            lexical_block block;                                                                   \
            memcpy(&block, (chunk)->bytes + i_, sizeof block);                                     \
            mask_ |= (uint64_t)lexical_bits(test) << i_;                                           \
        }                                                                                          \
        mask_;                                                                                     \
    })

/* In a run of backslashes every other one escapes, from the first. Adding its first bit clears a
 * run, which tells those that start at an even place from the rest. */
static inline uint64_t chunk_escapers(uint64_t backslashes) {
    const uint64_t even = 0x5555555555555555;
    uint64_t even_starts = backslashes & ~(backslashes << 1) & even;
    return backslashes & (even ^ (backslashes + even_starts));
}

/* Each bit becomes the parity of those up to it. */
static inline uint64_t chunk_parities(uint64_t bits) {
#pragma GCC unroll 6
    for (unsigned step = 0; step < 6; step++)
        bits ^= bits << (1U << step);
    return bits;
}

/* A chunk of plain string mostly has more after it, as in base64. This steps over whole chunks of
 * printable ASCII with no quote or backslash, and never over the last of the text. */
static inline void chunk_skip_plain(struct chunk *chunk) {
    if (~chunk->inside || chunk->escaped || chunk->ends_in_escape)
        return;
    const char *at = chunk->next;
    for (; chunk->end - at > CHUNK_BYTES; at += CHUNK_BYTES) {
        lexical_block marks = { 0 }, block;
#pragma GCC unroll 4
        for (size_t i = 0; i < CHUNK_BYTES; i += sizeof block) {
            memcpy(&block, at + i, sizeof block);
            marks |= (block < ' ') | (block == '"') | (block == '\\');
        }
        if (lexical_bits(marks))
            break;
    }
    chunk->next = at;
}

/* Some of the text must be left. */
static ALWAYS_INLINE void chunk_advance(struct chunk *chunk) {
    chunk->bytes = chunk->start = chunk->next;
    size_t size = MIN((size_t)(chunk->end - chunk->start), CHUNK_BYTES);
    chunk->next += size;
    if (size < CHUNK_BYTES)
        chunk->bytes = memcpy(memset(chunk->padded, 0, CHUNK_BYTES), chunk->start, size);

    uint64_t first = chunk->ends_in_escape;
    uint64_t escapers = chunk_escapers(CHUNK_MARK(chunk, block == '\\') & ~first);
    uint64_t escaped = escapers << 1 | first;
    uint64_t quotes = CHUNK_MARK(chunk, block == '"') & ~escaped;
    uint64_t inside = (quotes ? chunk_parities(quotes) : 0) ^ -(chunk->inside >> 63);
    chunk->ends_in_escape = escapers >> 63;
    chunk->escaped = escaped;
    chunk->inside = inside;
    chunk->closers = quotes & ~inside;
}

/* Takes the lowest bit off `mask`, which must have one, and yields its place. */
static inline const char *chunk_take(const struct chunk *chunk, uint64_t *mask) {
    const char *place = chunk->start + __builtin_ctzll(*mask);
    *mask &= *mask - 1;
    return place;
}

/* The place after the next string of a scanned text, which must have one. */
static ALWAYS_INLINE const char *chunk_skip_string(struct chunk *chunk) {
    while (!chunk->closers) {
        chunk_advance(chunk);
        chunk_skip_plain(chunk);
    }
    return chunk_take(chunk, &chunk->closers) + 1;
}
