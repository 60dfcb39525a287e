/* authors.h: which caller each response and item of a Responses provider was made for. The provider
 * stores them all under one account, and would show any to whoever names it. Only the recent ones
 * are remembered, and one that is not is let through, or a restart would end every conversation. */
#pragma once
#include "common/error.h"
#include "common/slice.h"

/* `output` is a whole response, or whole events, as an exchange has written them. */
void authors_note(struct slice output, uint64_t caller);
/* False if `request`, which has been scanned, calls up what was made for another. */
MUST_USE bool authors_allow(struct slice request, uint64_t caller, struct error *err);
