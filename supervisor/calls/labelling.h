/* labelling.h: no call yields anything until the labels that it brings are stored. */
#pragma once
#include "supervisor/calls/call.h"

/* At the gate: notes the use of its credential, and gives its session the call's own `list`. */
MUST_USE bool labelling_admit(struct call *call, const char *list, struct error *err);
/* Gives its session the `adds_labels` of `source`, which may be NULL. Leads to `then` once all are
 * stored, or ends the call; either perhaps before it returns. */
void labelling_before(struct call *call, const struct tool *source, void (*then)(struct call *));
/* The same for a call that is about to start, whose request may already be on its way. */
void labelling_start(struct call *call, const struct tool *source, const struct service *service);

/* Splits a list of access.h. False if it has too many items, or one that `is_valid` refuses. */
MUST_USE bool access_list_read(const char *list, bool (*is_valid)(struct slice item),
                               struct arena *arena, struct strings *items);
