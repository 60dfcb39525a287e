/* choice.h: which of a tool's backends takes a call. */
#pragma once
#include "supervisor/calls/call.h"

/* At the gate, which has admitted the call for the first of them. Sets `call->tool`; or says why
 * none would take it now. */
MUST_USE bool choose_backend(struct call *call, struct error *err);
/* The best that would take it now, or NULL. `shunned` are bits as from choice_bit. */
struct tool *choice_among(const struct call *call, uint64_t shunned);
/* Makes `tool` the call's. */
void choice_take(struct call *call, struct tool *tool);
uint64_t choice_bit(const struct call *call); /* of its present backend */
/* That of the healthiest backend of the name. */
const char *choice_status(const struct registry *registry, const struct tool *tool);
