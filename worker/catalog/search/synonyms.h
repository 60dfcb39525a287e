/* synonyms.h: the lexicon's words that stand for one another, as terms. */
#pragma once
#include "common/slice.h"

/* The group that has `term`, itself included; or none. It lasts for ever. Not to be called from
 * a term_handler. */
struct strings synonyms_of(struct slice term);
