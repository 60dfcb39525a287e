/* ecma.h: rewrites the parts of an ECMA-262 pattern that PCRE2 reads differently, and that none of
 * its options mends. */
#pragma once
#include "common/buffer.h"

/* The result is for PCRE2_EXTRA_ALT_BSUX. What is wrong with `pattern` is left for PCRE2 to find.
 */
void ecma_translate(struct slice pattern, struct buffer *out);
