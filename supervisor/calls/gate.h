/* gate.h: the one way in, for every request from every entry. */
#pragma once
#include "supervisor/calls/call.h"

struct offered_server;

/* Authenticates, authorises, limits and routes; or refuses. The call may be gone on return. */
void gate_admit(struct call *call, const struct message_open *open);
/* What follows authentication, in order. For CALL_EXPLAIN they spend nothing. */
enum gate_check {
    CHECK_TOOL,
    CHECK_RIGHTS,
    CHECK_RULES,
    CHECK_RATE,
    CHECK_ROOM,
    CHECK_COUNT
};
MUST_USE bool gate_check(struct call *call, enum gate_check check, struct error *err);

/* The rest of the gate, for an admitted call whose server has only now been chosen. */
MUST_USE bool gate_admit_to_server(struct call *call, const struct offered_server *server,
                                   struct error *err);
