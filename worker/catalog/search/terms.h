/* terms.h: text as the terms by which it is found. Case, accents and width are folded. English
 * words are stemmed, and those of grammar left out. Chinese, which has no spaces, yields each
 * character and each pair of neighbours. */
#pragma once
#include "common/slice.h"

#define MAX_TERM_BYTES 40 /* a longer word is cut */

enum term_kind {
    TERM_WORD,
    TERM_COMMON,    /* says little of what is wanted: "need", "various" */
    TERM_PART,      /* of a word in camelCase, which follows whole */
    TERM_CHARACTER, /* of Chinese */
    TERM_PAIR,
    TERM_KIND_COUNT
};

/* `term` lasts until the handler returns, which must not read other text meanwhile. */
typedef void term_handler(void *owner, struct slice term, enum term_kind kind);
void terms_read(struct slice text, term_handler *handle, void *owner);
