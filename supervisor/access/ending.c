#include "supervisor/access/ending.h"

#include "supervisor/calls/call.h"
#include "supervisor/servers/server.h"
#include "supervisor/servers/standing.h"

void caller_end(struct caller *caller, enum ending ending, const struct error *why) {
    caller->has_lapsed = true;
    if (ending == ENDING_REVOKED)
        calls_finish_where(call_is_made_by, caller, why);
    standing_calls_end_of(caller, why);
}

void principal_end(struct principal *principal) {
    principal->has_lapsed = true;
    servers_evict(principal);
}
