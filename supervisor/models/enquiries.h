/* enquiries.h: what callers and operators may ask about models. A caller learns only of those that
 * it may use. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service model_list_service;

/* For the gate: sets `call->tool` to the first backend of the model that it names. */
MUST_USE bool model_find_for(struct call *call, struct error *err);
/* What to rule on: its backend, with the rules for the name that it asks for. They cannot be bound
 * ahead, since one pattern serves many names. It lies in the call's arena. */
const struct tool *model_under_rules(struct call *call);
/* Whether its caller's rights, and the rules as its labels now stand, allow that model. */
bool model_is_open_to(const struct call *call, const char *alias);
/* Puts `providers`, for `status`. */
void providers_describe(const struct registry *registry, struct buffer *json);
