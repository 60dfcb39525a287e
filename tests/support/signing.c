#include "tests/support/signing.h"

#include "common/buffer.h"

#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <stdlib.h>

#define MAX_NUMBER_BYTES 1024

static void *kept(void *memory) {
    static struct buffer all;
    buffer_add(&all, (struct slice){ (const char *)&memory, sizeof memory });
    return memory;
}

const char *base64url_of(const void *bytes, size_t size) {
    char *text = kept(allocate(size / 3 * 4 + 5));
    EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
    for (char *at = text; *at; at++)
        *at = (char)(*at == '+' ? '-' : *at == '/' ? '_' : *at == '=' ? '\0' : *at);
    return text;
}

static const char *number_of(const EVP_PKEY *key, const char *name) {
    unsigned char bytes[MAX_NUMBER_BYTES];
    BIGNUM *number = NULL;
    EVP_PKEY_get_bn_param(key, name, &number);
    size_t size = (size_t)BN_bn2bin(number, bytes);
    BN_free(number);
    return base64url_of(bytes, size);
}

static const char *make_key(struct signer *signer, unsigned bits) {
    const char *alg = signer->alg;
    if (alg[0] != 'E') {
        signer->key = EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)(bits ?: 2048));
        return kept(text_format("\"kty\":\"RSA\",\"n\":\"%s\",\"e\":\"%s\"",
                                number_of(signer->key, "n"), number_of(signer->key, "e")));
    }
    if (alg[1] == 'S') {
        const char *curve = alg[2] == '2' ? "P-256" : alg[2] == '3' ? "P-384" : "P-521";
        signer->key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", curve);
        return kept(text_format("\"kty\":\"EC\",\"crv\":\"%s\",\"x\":\"%s\",\"y\":\"%s\"", curve,
                                number_of(signer->key, "qx"), number_of(signer->key, "qy")));
    }
    const char *curve = strcmp(alg, "Ed448") == 0 ? "Ed448" : "Ed25519";
    unsigned char bytes[MAX_NUMBER_BYTES];
    size_t size = sizeof bytes;
    signer->key = EVP_PKEY_Q_keygen(NULL, NULL, curve);
    EVP_PKEY_get_raw_public_key(signer->key, bytes, &size);
    return kept(text_format("\"kty\":\"OKP\",\"crv\":\"%s\",\"x\":\"%s\"", curve,
                            base64url_of(bytes, size)));
}

struct signer signer_new(const char *alg, const char *kid, unsigned bits) {
    struct signer signer = { alg, .kid = kid };
    const char *members = make_key(&signer, bits);
    kept(signer.key);
    signer.jwk = kept(text_format("\"kid\":\"%s\",%s", kid, members));
    return signer;
}

static size_t undo_der(const EVP_PKEY *key, unsigned char *signature, size_t size) {
    int half = (EVP_PKEY_get_bits(key) + 7) / 8;
    ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &(const unsigned char *){ signature }, (long)size);
    BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature, half);
    BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + half, half);
    ECDSA_SIG_free(pair);
    return 2 * (size_t)half;
}

const char *signer_sign(const struct signer *signer, const char *header, const char *claims) {
    const char *alg = signer->alg;
    const char *text = kept(text_format("%s.%s", base64url_of(header, strlen(header)),
                                        base64url_of(claims, strlen(claims))));
    const char *hash = alg[1] == 'S' ? kept(text_format("SHA%s", alg + 2)) : NULL;
    unsigned char signature[MAX_NUMBER_BYTES];
    size_t size = sizeof signature;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    EVP_PKEY_CTX *context;
    if (EVP_DigestSignInit_ex(digest, &context, hash, NULL, NULL, signer->key, NULL) != 1)
        abort();
    if (alg[0] == 'P') {
        EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_PSS_PADDING);
        EVP_PKEY_CTX_set_rsa_pss_saltlen(context, RSA_PSS_SALTLEN_DIGEST);
    }
    if (EVP_DigestSign(digest, signature, &size, (const unsigned char *)text, strlen(text)) != 1)
        abort();
    EVP_MD_CTX_free(digest);
    if (alg[0] == 'E' && hash)
        size = undo_der(signer->key, signature, size);
    return kept(text_format("%s.%s", text, base64url_of(signature, size)));
}

const char *signer_token(const struct signer *signer, const char *claims) {
    return signer_sign(
        signer, kept(text_format("{\"alg\":\"%s\",\"kid\":\"%s\"}", signer->alg, signer->kid)),
        claims);
}
