/* tally.h: a flood of refusals is counted rather than written, or anyone who can reach the port
 * could fill the disk. Each caller has an allowance for each error code, so that a flood of one
 * kind hides no other. All who have no valid credential are one caller. */
#pragma once
#include "supervisor/calls/call.h"

/* True if this refusal is to have no record of its own. */
bool tally_counts_instead(const struct call *call);
/* Records what has been counted so far. */
void tally_flush(void);
