/* piece.h: what a template is made of. Private to common/argv. */
#pragma once
#include "common/argv.h"

enum piece_kind {
    PIECE_TEXT,           /* part of a word */
    PIECE_ONE,            /* part of a word: the value of the parameter named by `text` */
    PIECE_ITEMS,          /* a whole word for each item of that parameter */
    PIECE_WORD_END,       /* `text` is the word as the operator would write it */
    PIECE_END_OF_OPTIONS, /* the word before was a `--` that the command is known to obey */
    PIECE_GROUP,          /* up to its end, dropped if a placeholder directly within is absent */
    PIECE_CONDITION,      /* a group that also needs the parameter named by `text` to hold */
    PIECE_GROUP_END,
    PIECE_KIND_COUNT
};

struct piece {
    uint64_t kind;
    const char *text;
    struct slice fixed; /* the values that the operator wrote in the schema; each ends with NUL */
};

#define MAX_GROUP_DEPTH 8

void piece_add(struct buffer *template, struct piece piece);
bool piece_next(struct slice *rest, struct piece *piece);
/* False for a piece that takes no value. */
bool piece_placeholder(const struct piece *piece, struct argv_placeholder *placeholder);
