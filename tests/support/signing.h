/* signing.h: keys and tokens, as an issuer would make them. What these return is never freed. */
#pragma once
#include <openssl/types.h>
#include <stddef.h>

struct signer {
    const char *alg, *kid;
    EVP_PKEY *key;
    const char *jwk; /* its public members, without braces */
};
/* `alg` is one of JWS's. For RSA, `bits` of 0 means 2048. */
struct signer signer_new(const char *alg, const char *kid, unsigned bits);
/* Both texts are JSON objects. */
const char *signer_sign(const struct signer *signer, const char *header, const char *claims);
/* With the header that an issuer would write. */
const char *signer_token(const struct signer *signer, const char *claims);
const char *base64url_of(const void *bytes, size_t size);
