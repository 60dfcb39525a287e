/* claims.h: whether what the issuer says of a token makes it good here, and whose it is. */
#pragma once
#include "worker/identity/trust.h"

enum claims_source {
    CLAIMS_OF_JWT,
    CLAIMS_OF_ACCESS_TOKEN, /* a JWT whose header says that it is one */
    CLAIMS_INTROSPECTED     /* these need no issuer and no expiry */
};

/* `claims` is a scanned object, and `now` is Unix time. The bearer's texts lie in `arena`. */
MUST_USE bool claims_judge(struct slice claims, enum claims_source source, double now,
                           struct arena *arena, struct message_bearer *bearer, struct error *err);
