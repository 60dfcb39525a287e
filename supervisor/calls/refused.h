/* refused.h: the arguments of a call that the gate has refused, read for its record alone. We take
 * their digest. Exec makes the masked copy, so that no server's worker hears of such a call. */
#pragma once
#include "supervisor/calls/call.h"

/* False if there is nothing to read, or no room to. Otherwise `then` follows from the loop within a
 * few seconds, with whatever has come by then in the call's trace. */
bool refused_read(struct call *call, void (*then)(struct call *call));
/* For a call whose `refused` is set. False if the entry broke the protocol. */
MUST_USE bool refused_on_entry_message(struct call *call, const struct message *message,
                                       struct error *err);
void refused_on_masked(uint64_t id, struct slice copy);
