/* Runs in exec and in each sandbox's init. The template is the supervisor's, and is trusted. */
#include "common/argv/piece.h"

#define END_OF_VALUE UINT32_MAX

#define USE_STDIN "; the tool would have to take it on standard input (`stdin`)"

struct cursor {
    struct slice template, values;
};

struct filler {
    struct cursor at;
    struct buffer *words;
    size_t word_start;
    bool options_ended;
    bool word_is_done;            /* an array has written its own words */
    bool follows_emptiness;       /* the last part of this word was a free, empty value */
    struct argv_refusal *refusal; /* always names the latest placeholder */
};

static void add_size(struct buffer *values, uint32_t size) {
    buffer_add(values, (struct slice){ (const char *)&size, sizeof size });
}

void argv_add_item(struct buffer *values, struct slice text) {
    add_size(values, (uint32_t)text.size);
    buffer_add(values, text);
}

void argv_end_value(struct buffer *values) {
    add_size(values, END_OF_VALUE);
}

/* False at the end of a value, which it takes too, and at anything malformed, which it leaves. */
static bool next_item(struct slice *values, struct slice *item) {
    uint32_t size;
    if (values->size < sizeof size)
        return false;
    memcpy(&size, values->data, sizeof size);
    struct slice rest = slice_after(*values, sizeof size);
    if (size == END_OF_VALUE)
        *values = rest;
    if (size == END_OF_VALUE || size > rest.size)
        return false;
    *item = slice_head(rest, size);
    *values = slice_after(rest, size);
    return true;
}

static size_t skip_value(struct slice *values) {
    size_t count = 0;
    for (struct slice item; next_item(values, &item);)
        count++;
    return count;
}

static bool refuse(struct filler *filler, const char *reason) {
    filler->refusal->reason = reason;
    return false;
}

static struct slice word_so_far(const struct filler *filler) {
    return slice_after(buffer_slice(filler->words), filler->word_start);
}

static bool is_fixed(const struct piece *piece, struct slice value) {
    for (struct slice rest = piece->fixed, fixed; slice_split(&rest, '\0', &fixed);)
        if (slice_equal(fixed, value))
            return true;
    return false;
}

static bool is_digits(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
    return text.size > 0;
}

/* Whether `value`, written after `before`, would decide which option the word is. */
static bool chooses_option(struct slice before, struct slice value) {
    if (before.size == 0)
        return slice_starts_with(value, SLICE("-"));
    if (slice_is(before, "-"))
        return !is_digits(value); /* as in `head -20` */
    return slice_starts_with(before, SLICE("--")) && !memchr(before.data, '=', before.size);
}

static bool add_value(struct filler *filler, const struct piece *piece, struct slice value) {
    struct slice before = word_so_far(filler);
    if (memchr(value.data, '\0', value.size))
        return refuse(filler, "holds a NUL character, which a command line cannot carry");
    if (before.size + value.size > MAX_ARGV_WORD_BYTES)
        return refuse(filler, "is longer than the 128 KiB that one argument may be" USE_STDIN);
    if (!filler->options_ended && chooses_option(before, value) && !is_fixed(piece, value))
        return refuse(filler, before.size ? "would name an option of the command"
                                          : "may not start with '-': the command would read it "
                                            "as an option");
    filler->follows_emptiness = value.size == 0 && !is_fixed(piece, value);
    buffer_add(filler->words, value);
    return true;
}

static bool add_text(struct filler *filler, const char *text) {
    bool comes_first = filler->follows_emptiness && word_so_far(filler).size == 0;
    if (comes_first && text[0] == '-' && !filler->options_ended)
        return refuse(filler, "may not be empty: what follows it would be read as an option");
    filler->follows_emptiness = false;
    buffer_add_text(filler->words, text);
    return true;
}

static bool end_word(struct filler *filler) {
    struct slice word = word_so_far(filler);
    if (word.size > MAX_ARGV_WORD_BYTES)
        return refuse(filler, "makes an argument longer than the 128 KiB that it may be" USE_STDIN);
    /* `-I{dir}` without its value would take the next word instead. */
    if (filler->follows_emptiness && !filler->options_ended &&
        slice_starts_with(word, SLICE("-")) && !memchr(word.data, '=', word.size))
        return refuse(filler, "may not be empty: its option would take the next argument instead");
    buffer_add_byte(filler->words, '\0');
    filler->word_start = filler->words->size;
    filler->follows_emptiness = false;
    return true;
}

static bool add_one(struct filler *filler, const struct piece *piece) {
    struct slice value;
    if (!next_item(&filler->at.values, &value))
        return refuse(filler, "needs a value other than null");
    if (skip_value(&filler->at.values) > 0)
        return refuse(filler, "takes a single value");
    return add_value(filler, piece, value);
}

static bool add_items(struct filler *filler, const struct piece *piece) {
    for (struct slice item; next_item(&filler->at.values, &item); filler->refusal->item++)
        if (!add_value(filler, piece, item) || !end_word(filler))
            return false;
    filler->word_is_done = true;
    return true;
}

/* Moves past the end of a group. False if a placeholder directly within it is absent. */
static bool skip_group(struct cursor *at) {
    bool is_complete = true;
    struct piece piece;
    struct argv_placeholder placeholder;
    for (int depth = 1; depth > 0 && piece_next(&at->template, &piece);) {
        depth += piece.kind == PIECE_GROUP || piece.kind == PIECE_CONDITION;
        depth -= piece.kind == PIECE_GROUP_END;
        if (piece_placeholder(&piece, &placeholder) && skip_value(&at->values) == 0 && depth == 1)
            is_complete = false;
    }
    return is_complete;
}

static void enter_group(struct filler *filler, bool is_wanted) {
    struct cursor after = filler->at;
    if (!skip_group(&after) || !is_wanted)
        filler->at = after;
}

static bool add_piece(struct filler *filler, const struct piece *piece) {
    if (piece_placeholder(piece, &filler->refusal->placeholder))
        filler->refusal->item = 0;
    switch (piece->kind) {
    case PIECE_TEXT: return add_text(filler, piece->text);
    case PIECE_ONE: return add_one(filler, piece);
    case PIECE_ITEMS: return add_items(filler, piece);
    case PIECE_WORD_END:
        if (!filler->word_is_done)
            return end_word(filler);
        filler->word_is_done = false;
        return true;
    case PIECE_END_OF_OPTIONS: filler->options_ended = true; return true;
    case PIECE_GROUP: enter_group(filler, true); return true;
    case PIECE_CONDITION: enter_group(filler, skip_value(&filler->at.values) > 0); return true;
    default: return true;
    }
}

bool argv_try_fill(struct slice template, struct slice values, struct buffer *words,
                   struct argv_refusal *refusal) {
    *refusal = (struct argv_refusal){ .placeholder.name = "the command" };
    struct filler filler = {
        .at = { template, values },
        .words = words,
        .word_start = words->size,
        .refusal = refusal,
    };
    for (struct piece piece; piece_next(&filler.at.template, &piece);) {
        if (!add_piece(&filler, &piece))
            return false;
        if (values.size - filler.at.values.size > MAX_ARGV_VALUES_BYTES)
            return refuse(&filler, "makes the command line longer than 1 MiB" USE_STDIN);
    }
    return filler.at.values.size == 0 || refuse(&filler, "came with malformed values");
}

bool argv_fill(struct slice template, struct slice values, struct buffer *words,
               struct error *err) {
    struct argv_refusal refusal;
    return argv_try_fill(template, values, words, &refusal) ||
           fail(err, ERR_INVALID_ARGUMENTS, "%s %s", refusal.placeholder.name, refusal.reason);
}
