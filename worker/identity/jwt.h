/* jwt.h: a signed token in compact form (RFC 7515). Its key is always one of the issuer's set: the
 * headers `jwk`, `jku`, `x5c` and `x5u` are never read. */
#pragma once
#include "common/buffer.h"
#include "worker/identity/jwks.h"

struct jwt {
    struct slice header, claims; /* scanned objects */
    const struct algorithm *algorithm;
    const struct signing_key *signer;
    bool is_access_token; /* its header says so */

    struct slice signed_text; /* borrowed from the token */
    struct buffer header_bytes, claim_bytes, signature;
};

enum jwt_reading {
    JWT_READ,
    JWT_OPAQUE, /* it is some other kind of token */
    JWT_REFUSED
};
/* Checks all that can be without a key. `jwt` starts zeroed, and is dropped in any case. */
enum jwt_reading jwt_read(struct slice token, struct jwt *jwt, struct error *err);

enum jwt_proof {
    JWT_SIGNED,
    JWT_KEY_UNKNOWN, /* a later set might verify it */
    JWT_FORGED
};
/* Fills in `signer`. */
enum jwt_proof jwt_verify(struct jwt *jwt, const struct jwks *set, struct error *err);
void drop_jwt(struct jwt *jwt);
