#include "worker/catalog/search/terms.h"

#include "common/sort.h"
#include "common/text.h"
#include "worker/catalog/search/lexicon.h"

#include <libstemmer.h>
#include <stdlib.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>

#define REMEMBERED_WORDS 8192

enum letter {
    LETTER_NONE,
    LETTER_ACCENT,
    LETTER_SMALL, /* digits too, and all that have no case */
    LETTER_CAPITAL,
    LETTER_CHINESE
};

struct reader {
    term_handler *handle;
    void *owner;
    struct slice rest;
    struct buffer word;
};

struct short_text {
    uint8_t size;
    char data[MAX_TERM_BYTES];
};

struct stemmed {
    struct short_text word, stem; /* a word of grammar has no stem */
    bool is_common;
};

static enum letter letter_of(uint32_t code) {
    if (code < 0x80) {
        if (code >= 'A' && code <= 'Z')
            return LETTER_CAPITAL;
        return (code >= 'a' && code <= 'z') || (code >= '0' && code <= '9') ? LETTER_SMALL
                                                                            : LETTER_NONE;
    }
    if (code >= 0x300 && code <= 0x36f)
        return LETTER_ACCENT;
    bool is_kana = code >= 0x3041 && code <= 0x30ff;
    if (is_kana || uc_is_property_ideographic(code))
        return LETTER_CHINESE;
    if (uc_is_upper(code))
        return LETTER_CAPITAL;
    return uc_is_alnum(code) || uc_is_general_category(code, UC_MARK) ? LETTER_SMALL : LETTER_NONE;
}

/* The next character, and its size. A byte that is not UTF-8 counts as a space. */
static size_t peek(struct slice text, uint32_t *code) {
    *code = text.size ? (uint8_t)text.data[0] : ' ';
    if (*code < 0x80)
        return 1;
    size_t size = utf8_decode(text, code);
    *code = size ? *code : ' ';
    return MAX(size, 1);
}

static void keep_short(struct short_text *kept, struct slice text) {
    kept->size = (uint8_t)MIN(text.size, MAX_TERM_BYTES);
    memcpy(kept->data, text.data, kept->size);
}

/* Stemming would otherwise be most of the time that an index takes to build. */
static const struct stemmed *stem(struct slice word) {
    static struct stemmed remembered[REMEMBERED_WORDS];
    static struct sb_stemmer *stemmer;
    struct stemmed *known = &remembered[sort_hash(word) % REMEMBERED_WORDS];
    if (slice_equal(word, (struct slice){ known->word.data, known->word.size }))
        return known;
    stemmer = stemmer ?: sb_stemmer_new("english", "UTF_8");
    const sb_symbol *text =
        stemmer ? sb_stemmer_stem(stemmer, (const sb_symbol *)word.data, (int)word.size) : NULL;
    if (!text)
        abort(); /* for want of memory */
    size_t size = lexicon_is_grammar(word) ? 0 : (size_t)sb_stemmer_length(stemmer);
    keep_short(&known->word, word);
    keep_short(&known->stem, (struct slice){ (const char *)text, size });
    known->is_common = lexicon_is_common(word);
    return known;
}

static void yield_word(struct reader *reader, size_t start, enum term_kind kind) {
    struct slice word = slice_after(buffer_slice(&reader->word), start);
    const struct stemmed *found = stem(utf8_head(word, MAX_TERM_BYTES));
    if (found->stem.size > 0)
        reader->handle(reader->owner, (struct slice){ found->stem.data, found->stem.size },
                       found->is_common ? TERM_COMMON : kind);
}

/* At a capital: readFile and HTTPServer have two parts, but URLs has one. */
static bool starts_part(enum letter before, struct slice after) {
    if (before != LETTER_CAPITAL)
        return before == LETTER_SMALL;
    return after.size >= 2 && after.data[0] >= 'a' && after.data[0] <= 'z' &&
           after.data[1] >= 'a' && after.data[1] <= 'z';
}

static void read_word(struct reader *reader) {
    size_t part = reader->word.size = 0;
    for (enum letter before = LETTER_NONE;;) {
        uint32_t code;
        size_t size = peek(reader->rest, &code);
        enum letter letter = letter_of(code);
        if (letter == LETTER_NONE || letter == LETTER_CHINESE)
            break;
        reader->rest = slice_after(reader->rest, size);
        if (letter == LETTER_ACCENT)
            continue;
        if (letter == LETTER_CAPITAL && starts_part(before, reader->rest)) {
            yield_word(reader, part, TERM_PART);
            part = reader->word.size;
        }
        utf8_add(&reader->word, letter == LETTER_CAPITAL ? uc_tolower(code) : code);
        before = letter;
    }
    if (part > 0)
        yield_word(reader, part, TERM_PART);
    yield_word(reader, 0, TERM_WORD);
}

/* A pair with a particle in it is seldom a word, but may be: 目的, 请求. */
static void read_chinese(struct reader *reader) {
    struct slice before = { 0 };
    bool follows_particle = false;
    uint32_t code;
    for (size_t size; size = peek(reader->rest, &code), letter_of(code) == LETTER_CHINESE;) {
        struct slice character = slice_head(reader->rest, size);
        bool is_particle = lexicon_is_grammar(character);
        if (!is_particle)
            reader->handle(reader->owner, character, TERM_CHARACTER);
        struct slice pair = { before.data, before.size + size };
        if (before.data && !lexicon_is_grammar(pair))
            reader->handle(reader->owner, pair,
                           is_particle || follows_particle ? TERM_COMMON : TERM_PAIR);
        before = character;
        follows_particle = is_particle;
        reader->rest = slice_after(reader->rest, size);
    }
}

static bool is_ascii(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] & 0x80)
            return false;
    return true;
}

void terms_read(struct slice text, term_handler *handle, void *owner) {
    size_t size = 0;
    scoped(memory) uint8_t *decomposed =
        is_ascii(text)
            ? NULL
            : u8_normalize(UNINORM_NFKD, (const uint8_t *)text.data, text.size, NULL, &size);
    struct reader reader = { handle, owner,
                             .rest =
                                 decomposed ? (struct slice){ (char *)decomposed, size } : text };
    while (reader.rest.size > 0) {
        uint32_t code;
        size = peek(reader.rest, &code);
        switch (letter_of(code)) {
        case LETTER_NONE:
        case LETTER_ACCENT: reader.rest = slice_after(reader.rest, size); break;
        case LETTER_SMALL:
        case LETTER_CAPITAL: read_word(&reader); break;
        case LETTER_CHINESE: read_chinese(&reader); break;
        }
    }
    drop_buffer(&reader.word);
}
