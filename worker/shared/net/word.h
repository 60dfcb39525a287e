/* word.h: names and keywords, as HTTP compares them. */
#pragma once
#include "common/slice.h"

#include <strings.h>

static inline bool http_word_is(struct slice word, const char *expected) {
    return word.size == strlen(expected) && strncasecmp(word.data, expected, word.size) == 0;
}
