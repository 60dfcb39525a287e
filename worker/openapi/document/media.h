/* media.h: what is asked of media types and of the names of headers. */
#pragma once
#include "common/slice.h"

/* Without its parameters, in any case. */
bool media_matches(const char *type, const char *glob);
bool media_is_json(const char *type);
/* Whether it is TYPE/SUBTYPE, perhaps with parameters, and can stand in a header. */
bool media_is_well_formed(struct slice type);
