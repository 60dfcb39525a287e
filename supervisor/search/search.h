/* search.h: CALL_SEARCH and CALL_LINT, which the catalog worker answers. It is sent the tools of a
 * registry when that is first searched. */
#pragma once
#include "supervisor/calls/call.h"

extern const struct service search_service;

/* From the catalog worker. False if it named a tool that it was not shown as visible. */
MUST_USE bool search_on_found(const struct message *message, struct error *err);
void search_lose_worker(void);
/* The registry has changed. While search is in use, its index is made before anyone waits for it.
 */
void search_index_soon(void);
