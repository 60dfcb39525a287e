#include "worker/identity/signature.h"

#include "common/json/scan.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

static const struct algorithm algorithms[] = {
    { "RS256", 1 << KEY_RSA, "SHA256", .padding = RSA_PKCS1_PADDING },
    { "RS384", 1 << KEY_RSA, "SHA384", .padding = RSA_PKCS1_PADDING },
    { "RS512", 1 << KEY_RSA, "SHA512", .padding = RSA_PKCS1_PADDING },
    { "PS256", 1 << KEY_RSA, "SHA256", .padding = RSA_PKCS1_PSS_PADDING },
    { "PS384", 1 << KEY_RSA, "SHA384", .padding = RSA_PKCS1_PSS_PADDING },
    { "PS512", 1 << KEY_RSA, "SHA512", .padding = RSA_PKCS1_PSS_PADDING },
    { "ES256", 1 << KEY_P256, "SHA256", .half_size = 32 },
    { "ES384", 1 << KEY_P384, "SHA384", .half_size = 48 },
    { "ES512", 1 << KEY_P521, "SHA512", .half_size = 66 },
    { "EdDSA", .kinds = 1 << KEY_ED25519 | 1 << KEY_ED448 },
    { "Ed25519", .kinds = 1 << KEY_ED25519 },
    { "Ed448", .kinds = 1 << KEY_ED448 },
};

const struct algorithm *algorithm_named(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (span_is(name, algorithms[i].name))
            return &algorithms[i];
    return NULL;
}

/* JWS puts the two numbers side by side, and OpenSSL wants them in DER. */
static bool add_as_der(struct buffer *out, struct slice signature, size_t half) {
    const unsigned char *bytes = (const unsigned char *)signature.data;
    ECDSA_SIG *pair = signature.size == 2 * half ? ECDSA_SIG_new() : NULL;
    int size = 0;
    if (pair && ECDSA_SIG_set0(pair, BN_bin2bn(bytes, (int)half, NULL),
                               BN_bin2bn(bytes + half, (int)half, NULL))) {
        unsigned char *room = (unsigned char *)buffer_reserve(out, 2 * half + 16);
        size = i2d_ECDSA_SIG(pair, &room);
    }
    ECDSA_SIG_free(pair);
    out->size += (size_t)MAX(size, 0);
    return size > 0;
}

static bool set_padding(EVP_PKEY_CTX *context, int padding) {
    return !padding || (EVP_PKEY_CTX_set_rsa_padding(context, padding) > 0 &&
                        (padding != RSA_PKCS1_PSS_PADDING ||
                         EVP_PKEY_CTX_set_rsa_pss_saltlen(context, RSA_PSS_SALTLEN_DIGEST) > 0));
}

bool signature_is_valid(const struct algorithm *algorithm, EVP_PKEY *key, struct slice text,
                        struct slice signature) {
    scoped(buffer) struct buffer der = { 0 };
    if (algorithm->padding && signature.size != (size_t)EVP_PKEY_get_size(key))
        return false;
    if (algorithm->half_size) {
        if (!add_as_der(&der, signature, algorithm->half_size))
            return false;
        signature = buffer_slice(&der);
    }
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    EVP_PKEY_CTX *context;
    bool is_valid =
        digest &&
        EVP_DigestVerifyInit_ex(digest, &context, algorithm->digest, NULL, NULL, key, NULL) == 1 &&
        set_padding(context, algorithm->padding) &&
        EVP_DigestVerify(digest, (const unsigned char *)signature.data, signature.size,
                         (const unsigned char *)text.data, text.size) == 1;
    EVP_MD_CTX_free(digest);
    ERR_clear_error();
    return is_valid;
}
