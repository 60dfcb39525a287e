/* catching_up.h: a node hears of the others' rows a moment after they are written. A call that must
 * not be judged by older ones stands at the gate until the store has sent all that it had when the
 * call came. Those that come together share one question. The node also asks by itself, and every
 * call stands there while it is a second behind, as when it is cut off or wakes from a stall. */
#pragma once
#include "supervisor/calls/call.h"

/* Whether what another node has just done could decide this call. Its caller may be unknown. */
bool catching_up_is_needed(const struct call *call, const struct message_open *open);
/* Takes the call from the gate, to come to it afresh. False says why it cannot wait. */
MUST_USE bool catching_up_wait(struct call *call, const struct message_open *open,
                               struct error *err);
