/* lexicon.h: all that search and lint know of English and Chinese, apart from stemming. */
#pragma once
#include "common/slice.h"

/* These take a word in lower case, unstemmed; or one or two Chinese characters. */
bool lexicon_is_grammar(struct slice word);
bool lexicon_is_common(struct slice word);

/* Each has words that stand for one another, with spaces between. NULL ends them. */
extern const char *const lexicon_synonyms[];
/* Words that could describe any tool. */
extern const char lexicon_vague_words[];

/* The first passage that names what a tool is not for, to the end of its sentence; or absent. */
struct slice lexicon_find_exclusion(struct slice description);
/* Whether it has such a passage, or any other that limits the tool's use. */
bool lexicon_states_a_limit(struct slice description);
