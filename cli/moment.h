/* moment.h: points in time, as people type them. */
#pragma once
#include "common/ipc/admin.h"

/* Takes a time ago such as 15m, or a date with perhaps a time and a zone, as in RFC 3339; UTC
 * unless it says otherwise. Writes it as a record would. */
MUST_USE bool moment_parse(const char *typed, char text[TIME_TEXT_BYTES + 1]);
