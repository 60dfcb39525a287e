/* hearing.h: what a server says unasked, and whom that is for. `during` is the request on whose own
 * stream it came, or 0. All spans are scanned, and not yet masked. */
#pragma once
#include "common/buffer.h"

struct forward;
struct upstream;

void hear_request(struct upstream *upstream, struct slice id, struct slice method,
                  struct slice params, uint64_t during);
/* One whose call was answered first, so that it was meant for another of the same caller. False if
 * there is none. */
bool hear_orphaned_request(struct upstream *upstream, struct slice id, struct slice method,
                           struct slice params);
void hear_notification(struct upstream *upstream, struct slice method, struct slice params,
                       uint64_t during);
/* Passes a notification on as an event. */
void hear_for_call(struct forward *call, struct slice method, struct slice params);
/* The server may go on speaking of a call that this caller has given up. */
void hear_note_abandoned(struct upstream *upstream, const char *caller);
