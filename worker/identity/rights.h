/* rights.h: a token's claims as our scopes and groups. */
#pragma once
#include "worker/identity/trust.h"

/* Fills in the bearer's `scopes` and `groups`. A name that means nothing here is passed over. */
MUST_USE bool rights_read(struct slice claims, struct arena *arena, struct message_bearer *bearer,
                          struct error *err);
