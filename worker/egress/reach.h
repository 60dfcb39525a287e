/* reach.h: where this worker's policy lets a sandbox go. Nothing here sends a packet. */
#pragma once
#include "common/error.h"
#include "common/ipc/egress.h"
#include "sandbox/network/rule.h"

/* What a tool dialled. */
struct destination {
    char host[HOST_NAME_SIZE]; /* the name, or else the address as text */
    bool is_named;
    struct endpoint dialled; /* for a name, its stand-in */
};

void reach_set_policy(const struct message_egress_policy *given);
void reach_set_machine(const struct message_egress_machine *given);

/* Whether names that are not listed get a stand-in too, so that their ports can be noted. */
bool reach_only_notes(void);
bool reach_lists_name(const char *name);
/* Whether a name is listed with that port. An address is judged whole. */
MUST_USE bool reach_allows(const struct destination *to, struct error *why);
/* For each address that a name has led to. */
MUST_USE bool reach_allows_address(const struct destination *to, const struct address *address,
                                   struct error *why);
/* Whether a proxy may be trusted with a name that we cannot resolve. */
MUST_USE bool reach_allows_unresolved(const struct destination *to, struct error *why);

/* The company proxy, as the machine's `proxy_` members; or NULL to dial directly. `address` is NULL
 * if the name has none here. */
const struct message_egress_machine *reach_proxy(const struct destination *to,
                                                 const struct address *address);
