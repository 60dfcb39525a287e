/* The half of scan.h that trusts nothing. Each scan_ function takes the place where its part of the
 * text starts, and yields the place after it, or NULL with the error set. */
#include "common/json/scan.h"

#include "common/bounds.h"
#include "common/json/string_checker.h"
#include "common/sort.h"
#include "common/text.h"

#define LONGEST_QUOTED_KEY 64
#define MOST_SIFTED_KEYS 64
#define DEEPEST_OUTLINED 2
#define SMALLEST_OUTLINED_BYTES 256

struct scanner {
    const char *start, *end;
    unsigned deepest;
    struct string_checker strings;
    struct buffer keys; /* a sort_item for each key of the objects that are open */
    struct buffer spare;
    struct span_outline *outline; /* may be NULL */
    struct error *err;
};

static struct slice rest_from(const struct scanner *scanner, const char *at) {
    return (struct slice){ at, (size_t)(scanner->end - at) };
}

static char peek(const struct scanner *scanner, const char *at) {
    return at < scanner->end ? *at : '\0';
}

__attribute__((cold)) static const char *refuse_as(const struct scanner *scanner, const char *at,
                                                   enum error_code code, const char *why) {
    size_t line = 1, column = 1;
    for (const char *byte = scanner->start; byte < at; byte++) {
        line += *byte == '\n';
        column = *byte == '\n' ? 1 : column + ((*byte & 0xc0) != 0x80);
    }
    error_set(scanner->err, NULL, code, "JSON %s at line %zu, column %zu: %s",
              at == scanner->end ? "ends too soon" : "is refused", line, column, why);
    return NULL;
}

static const char *refuse(const struct scanner *scanner, const char *at, const char *why) {
    return refuse_as(scanner, at, ERR_PARSE, why);
}

__attribute__((cold)) static const char *refuse_string(const struct scanner *scanner,
                                                       const char *at) {
    const char *why = string_find_fault(&at, scanner->end);
    return refuse(scanner, at, why);
}

static inline const char *scan_string(struct scanner *scanner, const char *at) {
    return string_checker_next(&scanner->strings) ?: refuse_string(scanner, at);
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static inline lexical_block mark_non_digits(lexical_block block) {
    return (block < '0') | (block > '9');
}

static inline const char *scan_digits(const struct scanner *scanner, const char *at) {
    if (!is_digit(peek(scanner, at)))
        return refuse(scanner, at, "expected a digit");
    return lexical_find(at, scanner->end, mark_non_digits);
}

static ALWAYS_INLINE const char *scan_number(const struct scanner *scanner, const char *at) {
    at += *at == '-';
    if (peek(scanner, at) == '0' && is_digit(peek(scanner, at + 1)))
        return refuse(scanner, at, "a number may not have a leading zero");
    at = scan_digits(scanner, at);
    if (at && peek(scanner, at) == '.')
        at = scan_digits(scanner, at + 1);
    if (!at || (peek(scanner, at) | 0x20) != 'e')
        return at;
    char sign = peek(scanner, at + 1);
    return scan_digits(scanner, at + 1 + (sign == '+' || sign == '-'));
}

static inline const char *scan_word(const struct scanner *scanner, const char *at,
                                    struct slice word) {
    return slice_starts_with(rest_from(scanner, at), word)
               ? at + word.size
               : refuse(scanner, at, "expected a value");
}

/* The keys of one object. Nearly all objects have no two with one hash, and need no sorting. */
struct sieve {
    size_t first_key; /* an offset in the scanner's keys */
    uint64_t seen;    /* a bit for each hash, by its last six bits */
    bool may_repeat;
};

static bool may_be_listed(const struct scanner *scanner, size_t first_key, uint32_t hash) {
    const struct sort_item *keys = (const struct sort_item *)(scanner->keys.data + first_key);
    size_t count = (scanner->keys.size - first_key) / sizeof *keys;
    if (count > MOST_SIFTED_KEYS)
        return true;
    bool is_listed = false;
    for (size_t i = 0; i < count; i++)
        is_listed |= keys[i].hash == hash;
    return is_listed;
}

static inline void list_key(struct scanner *scanner, struct slice key, struct sieve *sieve) {
    struct slice name = key.data < scanner->strings.escapes_until
                            ? span_characters(key, &scanner->spare)
                            : (struct slice){ key.data + 1, key.size - 2 };
    struct sort_item item = { sort_hash(name), (uint32_t)(key.data - scanner->start) };
    uint64_t bit = UINT64_C(1) << item.hash % 64;
    if (sieve->seen & bit && !sieve->may_repeat)
        sieve->may_repeat = may_be_listed(scanner, sieve->first_key, item.hash);
    sieve->seen |= bit;
    *(struct sort_item *)buffer_reserve(&scanner->keys, sizeof item) = item;
    scanner->keys.size += sizeof item;
}

/* Takes the colon too. */
static inline const char *scan_key(struct scanner *scanner, const char *at, struct sieve *sieve) {
    if (peek(scanner, at) != '"')
        return refuse(scanner, at, "expected a key in double quotes");
    const char *after = scan_string(scanner, at);
    if (!after)
        return NULL;
    list_key(scanner, (struct slice){ at, (size_t)(after - at) }, sieve);

    after = lexical_skip_space(after, scanner->end);
    if (peek(scanner, after) != ':')
        return refuse(scanner, after, "expected ':' after the key");
    return lexical_skip_space(after + 1, scanner->end);
}

static int compare_keys(const void *context, uint32_t place, uint32_t other_place) {
    const struct scanner *scanner = context;
    return span_compare(rest_from(scanner, scanner->start + place),
                        rest_from(scanner, scanner->start + other_place));
}

static const char *refuse_duplicate(const struct scanner *scanner, const char *at) {
    struct slice key = span_first(rest_from(scanner, at));
    scoped(buffer) struct buffer why = { 0 };
    buffer_add_text(&why, "duplicate key ");
    text_add_printable(&why, utf8_head(key, LONGEST_QUOTED_KEY));
    buffer_add_text(&why, key.size > LONGEST_QUOTED_KEY ? "...; give it once" : "; give it once");
    return refuse(scanner, at, buffer_text(&why));
}

/* Checks and forgets its keys. */
static const char *close_object(struct scanner *scanner, const char *after, struct sieve sieve) {
    struct sort_item *keys = (struct sort_item *)(scanner->keys.data + sieve.first_key);
    size_t count = (scanner->keys.size - sieve.first_key) / sizeof *keys;
    struct sort_order order = { .compare = compare_keys, .context = scanner };
    scanner->keys.size = sieve.first_key;
    return !sieve.may_repeat || sort_distinct(keys, count, &order)
               ? after
               : refuse_duplicate(scanner, scanner->start + order.later);
}

static const char *scan_container(struct scanner *scanner, const char *at, unsigned depth);

static ALWAYS_INLINE const char *scan_value(struct scanner *scanner, const char *at,
                                            unsigned depth) {
    switch (peek(scanner, at)) {
    case '"': return scan_string(scanner, at);
    case '{':
    case '[': return scan_container(scanner, at, depth + 1);
    case 't': return scan_word(scanner, at, SLICE("true"));
    case 'f': return scan_word(scanner, at, SLICE("false"));
    case 'n': return scan_word(scanner, at, SLICE("null"));
    case '-':
    case '0' ... '9': return scan_number(scanner, at);
    default: return refuse(scanner, at, "expected a value");
    }
}

static inline const char *scan_member_value(struct scanner *scanner, const char *at,
                                            unsigned depth) {
    const char *after = scan_value(scanner, at, depth);
    struct span_outline *outline = scanner->outline;
    if (depth <= DEEPEST_OUTLINED && outline && after && after - at >= SMALLEST_OUTLINED_BYTES &&
        outline->count < COUNT_OF(outline->values))
        outline->values[outline->count++] = (struct slice){ at, (size_t)(after - at) };
    return after;
}

static const char *scan_container(struct scanner *scanner, const char *at, unsigned depth) {
    _Static_assert(MAX_JSON_DEPTH == 128, "the message states the limit");
    if (depth > scanner->deepest)
        return refuse_as(scanner, at, ERR_TOO_LARGE, "it is nested more than 128 levels deep");
    bool is_object = *at == '{';
    char closer = is_object ? '}' : ']';
    struct sieve sieve = { .first_key = scanner->keys.size };
    at = lexical_skip_space(at + 1, scanner->end);
    if (peek(scanner, at) == closer)
        return at + 1;

    while ((!is_object || (at = scan_key(scanner, at, &sieve))) &&
           (at = scan_member_value(scanner, at, depth))) {
        at = lexical_skip_space(at, scanner->end);
        if (peek(scanner, at) == closer)
            return is_object ? close_object(scanner, at + 1, sieve) : at + 1;
        if (peek(scanner, at) != ',')
            return refuse(scanner, at, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
        at = lexical_skip_space(at + 1, scanner->end);
    }
    return NULL;
}

static bool scan_text(struct slice text, unsigned deepest, struct slice *value,
                      struct span_outline *outline, struct error *err) {
    if (text.size == 0)
        return fail(err, ERR_PARSE, "expected JSON, but the text is empty");
    if (text.size > UINT32_MAX)
        return fail(err, ERR_TOO_LARGE, "JSON may not be larger than 4 GiB");

    struct scanner scanner = {
        text.data, text.data + text.size, deepest, string_checker_for(text), .outline = outline,
        .err = err
    };
    const char *first = lexical_skip_space(scanner.start, scanner.end);
    const char *after = scan_value(&scanner, first, 0);
    drop_buffer(&scanner.keys);
    drop_buffer(&scanner.spare);
    if (!after)
        return false;
    const char *extra = lexical_skip_space(after, scanner.end);
    if (extra != scanner.end) {
        refuse(&scanner, extra, "more text follows the value");
        return false;
    }
    *value = (struct slice){ first, (size_t)(after - first) };
    return true;
}

bool span_scan(struct slice text, struct slice *value, struct error *err) {
    return scan_text(text, MAX_JSON_DEPTH, value, NULL, err);
}

bool span_scan_envelope(struct slice text, struct slice *value, struct error *err) {
    return scan_text(text, MAX_JSON_DEPTH + ENVELOPE_DEPTH, value, NULL, err);
}

bool span_scan_outlined(struct slice text, struct slice *value, struct span_outline *outline,
                        struct error *err) {
    outline->count = 0;
    return scan_text(text, MAX_JSON_DEPTH, value, outline, err);
}
