/* enquiry.h: a call for the server's resources, templates or prompts. It opens no session. One that
 * the caller has is asked afresh, but waited for only a moment. */
#pragma once
#include "worker/mcp/lists/pages.h"

struct forward;

bool enquiry_is_list(enum call_kind kind);
void enquiry_start(struct forward *call);
void enquiry_stop(struct forward *call); /* does nothing to another call */
void enquiries_on_listed(struct upstream *upstream, enum list_kind kind);
