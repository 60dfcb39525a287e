/* introspection.h: asks the issuer about an opaque token (RFC 7662). Only a few questions are out
 * at once, and those that turn out to be about bad tokens are rationed. */
#pragma once
#include "worker/identity/check.h"

/* Takes the check over. */
void introspection_begin(struct check *check);
void introspection_abandon_all(void);
