/* absent.h: servers whose tools no registry has: the disabled, and those that have never listed. */
#pragma once
#include "supervisor/calls/call.h"

/* False, with ERR_TOOL_OFFLINE, if `name` may be a tool of one, and the caller could then use it.
 */
MUST_USE bool absent_servers_lack(const struct call *call, const char *name, struct error *err);
