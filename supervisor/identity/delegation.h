/* delegation.h: acting as the caller. A backend's worker may ask for a token only in the name of a
 * call that it is running. The caller's own token goes to identity, and only what the issuer gave
 * for it comes back; nothing is kept here. */
#pragma once
#include "common/settings/credentials.h"
#include "supervisor/backends/run.h"

struct server;

/* False says that this caller has nothing with which to call `tool`. `caller` may be NULL. */
MUST_USE bool delegation_is_possible(const struct tool *tool, const struct caller *caller,
                                     struct error *err);
/* As in struct message_start; borrowed from the caller. */
const char *delegation_holder(const struct run_order *order);

/* Each is false if the sender broke the protocol. */
MUST_USE bool delegation_on_wanted(struct server *server, const struct message *message,
                                   struct error *err);
MUST_USE bool delegation_on_granted(const struct message *message, struct error *err);
/* Identity will answer none of those that are out. */
void delegation_give_up_all(void);
