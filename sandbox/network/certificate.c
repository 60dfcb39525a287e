#include "sandbox/network/certificate.h"

#include "sandbox/network/address.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#define LIFETIME_DAYS 3650

void drop_bio(BIO **bio) {
    BIO_free(take(*bio));
}

void drop_certificate(X509 **certificate) {
    X509_free(take(*certificate));
}

void drop_private_key(EVP_PKEY **key) {
    EVP_PKEY_free(take(*key));
}

static X509 *begin(const char *subject, EVP_PKEY **key) {
    scoped(certificate) X509 *made = X509_new();
    uint64_t serial;
    bool is_begun = made && (*key = EVP_EC_gen("P-256")) && X509_set_pubkey(made, *key) &&
                    X509_set_version(made, X509_VERSION_3) &&
                    RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
                    ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
                    X509_time_adj_ex(X509_getm_notBefore(made), -1, 0, NULL) &&
                    X509_time_adj_ex(X509_getm_notAfter(made), LIFETIME_DAYS, 0, NULL) &&
                    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "O", MBSTRING_ASC,
                                               (const unsigned char *)subject, -1, -1, 0);
    return is_begun ? take(made) : NULL;
}

static bool extend(X509 *made, X509 *issuer, int kind, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, made, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool is_added = extension && X509_add_ext(made, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

/* Python 3.13 refuses a certificate without the two identifiers. */
static bool sign(X509 *made, X509 *issuer, EVP_PKEY *issuer_key) {
    return X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
           extend(made, issuer, NID_subject_key_identifier, "hash") &&
           extend(made, issuer, NID_authority_key_identifier, "keyid:always") &&
           X509_sign(made, issuer_key, EVP_sha256());
}

static struct slice keep_written(BIO *bio, struct arena *arena) {
    char *text;
    long size = BIO_get_mem_data(bio, &text);
    return arena_keep(arena, (struct slice){ text, (size_t)size });
}

bool authority_make(struct arena *arena, struct slice *certificate, struct slice *key) {
    scoped(private_key) EVP_PKEY *pair = NULL;
    scoped(certificate) X509 *made = begin("Toolgate, for one sandbox", &pair);
    scoped(bio) BIO *shown = BIO_new(BIO_s_mem());
    scoped(bio) BIO *hidden = BIO_new(BIO_s_mem());
    if (!made || !extend(made, made, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") ||
        !extend(made, made, NID_key_usage, "critical,keyCertSign") || !sign(made, made, pair) ||
        !PEM_write_bio_X509(shown, made) ||
        !PEM_write_bio_PrivateKey(hidden, pair, NULL, NULL, 0, NULL, NULL))
        return false;
    *certificate = keep_written(shown, arena);
    *key = keep_written(hidden, arena);
    return true;
}

X509 *certificate_issue(struct slice authority, struct slice authority_key, const char *host,
                        EVP_PKEY **key) {
    scoped(bio) BIO *shown = BIO_new_mem_buf(authority.data, (int)authority.size);
    scoped(bio) BIO *hidden = BIO_new_mem_buf(authority_key.data, (int)authority_key.size);
    scoped(certificate) X509 *issuer = PEM_read_bio_X509(shown, NULL, NULL, NULL);
    scoped(private_key) EVP_PKEY *issuer_key = PEM_read_bio_PrivateKey(hidden, NULL, NULL, NULL);
    scoped(certificate) X509 *made = begin("Toolgate, standing in for a host", key);
    struct address address;
    scoped(memory) char *name =
        text_format("%s:%s", address_parse(slice_of(host), &address) ? "IP" : "DNS", host);
    bool is_issued =
        issuer && issuer_key && made && extend(made, issuer, NID_subject_alt_name, name) &&
        extend(made, issuer, NID_key_usage, "critical,digitalSignature") &&
        extend(made, issuer, NID_ext_key_usage, "serverAuth") && sign(made, issuer, issuer_key);
    return is_issued ? take(made) : NULL;
}
