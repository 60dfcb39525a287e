/* uri_template.h: whether a URI could have come from an RFC 6570 template. */
#pragma once
#include "common/slice.h"

#define MAX_MATCHED_URI_BYTES KiB(8)

/* Takes time in the product of their sizes at worst. A longer URI fits none. */
bool uri_template_fits(struct slice template, struct slice uri);
