/* signature.h: the algorithms of JWS that we accept. Each fits one kind of key, and none of them
 * has a shared secret. */
#pragma once
#include "common/slice.h"

#include <openssl/types.h>

enum key_kind {
    KEY_RSA,
    KEY_P256,
    KEY_P384,
    KEY_P521,
    KEY_ED25519,
    KEY_ED448
};

struct algorithm {
    const char *name;
    unsigned kinds;     /* a bit for each key_kind that it fits */
    const char *digest; /* NULL if the algorithm has its own */
    int padding;        /* of RSA */
    size_t half_size;   /* of an ECDSA signature */
};

/* `name` is a span. NULL for any that we do not accept. */
const struct algorithm *algorithm_named(struct slice name);
/* `key` is of a kind that the algorithm fits. */
bool signature_is_valid(const struct algorithm *algorithm, EVP_PKEY *key, struct slice text,
                        struct slice signature);
