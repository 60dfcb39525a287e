/* What is common is judged by masks, and what is rare by the decoders, one character at a time. */
#include "common/json/string_checker.h"

#include "common/text.h"

#define BYTE(value) ((signed char)(value))

static size_t character_size(const char *at, const char *end) {
    return utf8_decode((struct slice){ at, (size_t)(end - at) }, NULL);
}

static uint64_t first_of(uint64_t mask) {
    return mask & -mask;
}

static inline lexical_block mark_hex(lexical_block block) {
    lexical_block lower = block | 0x20;
    return ((block >= '0') & (block <= '9')) | ((lower >= 'a') & (lower <= 'f'));
}

/* Each `u` that has four hex digits after it in this chunk, unless they may be a surrogate. */
static inline uint64_t whole_units(const struct chunk *chunk) {
    uint64_t hex = CHUNK_MARK(chunk, mark_hex(block));
    uint64_t first = hex & ~CHUNK_MARK(chunk, (block | 0x20) == 'd');
    return CHUNK_MARK(chunk, block == 'u') & first >> 1 & hex >> 2 & hex >> 3 & hex >> 4;
}

static inline uint64_t faults_in_escapes(struct string_checker *checker) {
    const struct chunk *chunk = &checker->chunk;
    uint64_t rare = chunk->escaped & ~CHUNK_MARK(chunk, (block == '"') | (block == '\\') |
                                                            (block == 'n') | (block == 't'));
    checker->escapes_until = chunk->next;
    if (rare)
        rare &= ~whole_units(chunk);
    while (rare) {
        uint64_t bit = first_of(rare);
        const char *escape = chunk_take(chunk, &rare) - 1;
        if (escape < checker->pair_end)
            continue;
        size_t size = lexical_escape(escape, chunk->end, &(uint32_t){ 0 });
        if (size == 0)
            return bit;
        checker->pair_end = escape + size;
    }
    return 0;
}

/* After any other lead, all that can be wrong is the number of continuations. */
static inline lexical_block mark_rare_leads(lexical_block block) {
    return (block < BYTE(0xc2)) | (block == BYTE(0xe0)) | (block == BYTE(0xed)) |
           (block >= BYTE(0xf0));
}

static inline uint64_t faults_in_utf8(struct string_checker *checker, uint64_t high) {
    const struct chunk *chunk = &checker->chunk;
    uint64_t continuations = CHUNK_MARK(chunk, block < BYTE(0xc0));
    uint64_t leads = high & ~continuations;
    uint64_t of_three = high & ~CHUNK_MARK(chunk, block < BYTE(0xe0));
    uint64_t of_four = 0, faults = 0;
    for (uint64_t rare = leads & CHUNK_MARK(chunk, mark_rare_leads(block)); rare;) {
        uint64_t bit = first_of(rare);
        size_t size = character_size(chunk_take(chunk, &rare), chunk->end);
        faults |= size == 0 ? bit : 0;
        of_four |= size == 4 ? bit : 0;
    }
    uint64_t due = checker->continuations | leads << 1 | of_three << 2 | of_four << 3;
    checker->continuations = leads >> 63 | of_three >> 62 | of_four >> 61;
    return faults | (due ^ continuations);
}

/* A fault outside every string is one that scan.c meets before it asks for a later string. */
bool string_checker_refill(struct string_checker *checker) {
    struct chunk *chunk = &checker->chunk;
    while (!chunk->closers) {
        if (checker->has_fault || chunk->next == chunk->end)
            return false;
        chunk_advance(chunk);
        uint64_t faults = chunk->escaped ? faults_in_escapes(checker) : 0;
        uint64_t unprintable = CHUNK_MARK(chunk, block < ' ');
        if (unprintable | checker->continuations) {
            uint64_t high = CHUNK_MARK(chunk, block < 0);
            faults |= unprintable & ~high & chunk->inside;
            faults |= high | checker->continuations ? faults_in_utf8(checker, high) : 0;
        } else {
            chunk_skip_plain(chunk);
        }
        chunk->closers &= first_of(faults) - 1;
        checker->has_fault = faults != 0;
    }
    return true;
}

const char *string_find_fault(const char **at, const char *end) {
    for (size_t size = 1; (*at += size) < end && **at != '"';) {
        if ((unsigned char)**at < ' ')
            return "a control character in a string must be escaped, as \\n is";
        if (**at != '\\' && !(size = character_size(*at, end)))
            return "the text is not UTF-8";
        if (**at == '\\' && !(size = lexical_escape(*at, end, &(uint32_t){ 0 })))
            return lexical_unit(*at, end) >= 0 ? "half of a surrogate pair stands alone"
                                               : "unknown escape; write a backslash as \\\\";
    }
    return "a string is not closed";
}
