/* enquiries.h: what any client may ask about the gateway itself. Each caller learns only of the
 * tools that it may use. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service listing_service, greeting_service, welcome_service, health_service;

/* Yields false, with a hint if `name` is close to that of a tool. */
bool enquiry_fail_unknown_tool(const struct call *call, const char *name, struct error *err);

/* Whether the call's lists and searches have the tool. */
bool enquiry_is_visible(const struct call *call, const struct tool *tool);
/* Adds its struct listing. */
void enquiry_add_listing(const struct registry *registry, const struct tool *tool,
                         struct buffer *out);
