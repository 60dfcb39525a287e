/* announce.h: an edition's operations, as tools for the supervisor. */
#pragma once
#include "worker/openapi/listing/edition.h"

/* Sends MSG_ANNOUNCE for each and then MSG_DISCOVERED, and fills in their digests. */
void announce_edition(struct edition *edition);
/* Gives its operations their digests, as announcing does, and tells nobody. */
void edition_note_digests(struct edition *edition);
