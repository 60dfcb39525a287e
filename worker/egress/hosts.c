#include "worker/egress/hosts.h"

#include "sandbox/network/bundles.h"
#include "sandbox/network/certificate.h"
#include "worker/egress/spellings.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#define ONLY_HTTP_1 "\x08http/1.1"

static struct arena arena;
static struct served_host *hosts;
static size_t host_count;
static struct slice authority, authority_key;

static struct served_host *host_for(const struct egress_token *token) {
    for (size_t i = 0; i < host_count; i++)
        if (memcmp(&hosts[i].rule, token->host.data, token->host.size) == 0)
            return &hosts[i];
    struct served_host *served = ARENA_PUSH(&arena, hosts, host_count);
    memcpy(&served->rule, token->host.data, token->host.size);
    served->is_plain = token->is_plain;
    served->authorities = arena_keep(&arena, token->authorities);
    return served;
}

bool token_hosts_load(const struct message_egress_policy *policy, struct error *err) {
    authority = arena_keep(&arena, policy->certificate);
    authority_key = arena_keep(&arena, policy->key);
    for (struct slice rest = policy->tokens; rest.size > 0;) {
        struct egress_token token;
        if (!record_read(egress_token_layout, &rest, &token) ||
            token.host.size != sizeof(struct network_rule))
            return fail(err, ERR_PROTOCOL, "a token is malformed");
        spellings_add_token(host_for(&token), &token);
    }
    return true;
}

struct served_host *token_host_find(const struct destination *to) {
    for (size_t i = 0; i < host_count; i++)
        if (rule_has_port(&hosts[i].rule, to->dialled.port) &&
            (to->is_named ? rule_has_name(&hosts[i].rule, to->host)
                          : rule_has_address(&hosts[i].rule, &to->dialled.address)))
            return &hosts[i];
    return NULL;
}

static void drop_context(SSL_CTX **context) {
    SSL_CTX_free(take(*context));
}

/* Many peers close without saying so in TLS; HTTP's own framing tells a cut. */
static SSL_CTX *new_context(const SSL_METHOD *method) {
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return context;
}

static int choose_protocol(SSL *tls UNUSED, const unsigned char **chosen, unsigned char *size,
                           const unsigned char *offered, unsigned offered_size,
                           void *unused UNUSED) {
    return SSL_select_next_proto((unsigned char **)chosen, size, (const unsigned char *)ONLY_HTTP_1,
                                 strlen(ONLY_HTTP_1), offered,
                                 offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *new_server(const char *host) {
    scoped(context) SSL_CTX *context = new_context(TLS_server_method());
    scoped(private_key) EVP_PKEY *key = NULL;
    scoped(certificate) X509 *certificate = certificate_issue(authority, authority_key, host, &key);
    if (!context || !certificate || !SSL_CTX_use_certificate(context, certificate) ||
        !SSL_CTX_use_PrivateKey(context, key))
        return NULL;
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return take(context);
}

static X509_STORE *system_authorities(void) {
    static const char *const bundles[] = { SYSTEM_BUNDLES };
    static X509_STORE *store;
    if (store)
        return store;
    store = X509_STORE_new();
    for (size_t i = 0; i < COUNT_OF(bundles) && !X509_STORE_load_file(store, bundles[i]); i++)
        continue;
    return store;
}

static void trust(SSL_CTX *context, struct slice authorities) {
    scoped(bio) BIO *text = BIO_new_mem_buf(authorities.data, (int)authorities.size);
    for (X509 *each; (each = PEM_read_bio_X509(text, NULL, NULL, NULL)); X509_free(each))
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), each);
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

static SSL_CTX *new_client(const struct served_host *served, const char *host) {
    scoped(context) SSL_CTX *context = new_context(TLS_client_method());
    if (!context)
        return NULL;
    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(context);
    if (served->authorities.size > 0)
        trust(context, served->authorities);
    else
        SSL_CTX_set1_cert_store(context, system_authorities());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_alpn_protos(context, (const unsigned char *)ONLY_HTTP_1, strlen(ONLY_HTTP_1));
    X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    bool is_named = served->rule.kind == RULE_NAME ? X509_VERIFY_PARAM_set1_host(expected, host, 0)
                                                   : X509_VERIFY_PARAM_set1_ip_asc(expected, host);
    return is_named ? take(context) : NULL;
}

static bool wrap(struct stream *stream, SSL_CTX *context, void (*take_side)(SSL *tls)) {
    if (!context || !(stream->tls = SSL_new(context)))
        return false;
    take_side(stream->tls);
    return SSL_set_fd(stream->tls, stream->fd);
}

bool token_host_secure(struct served_host *served, struct stream *tool, struct stream *host,
                       struct error *why) {
    char address[ADDRESS_TEXT_SIZE];
    bool is_named = served->rule.kind == RULE_NAME;
    const char *name =
        is_named ? served->rule.name : address_format(&served->rule.address, address);
    served->as_server = served->as_server ?: new_server(name);
    served->as_client = served->as_client ?: new_client(served, name);
    bool is_secured = wrap(tool, served->as_server, SSL_set_accept_state) &&
                      wrap(host, served->as_client, SSL_set_connect_state) &&
                      (!is_named || SSL_set_tlsext_host_name(host->tls, name));
    ERR_clear_error();
    return is_secured || fail(why, ERR_IO, "OpenSSL could not set up TLS for it");
}

void token_host_explain_failure(const SSL *towards_host, struct error *why) {
    long verdict = SSL_get_verify_result(towards_host);
    if (verdict == X509_V_OK)
        error_set(why, NULL, ERR_IO,
                  "its TLS handshake failed; a token's host that speaks plain HTTP is written "
                  "with http://");
    else
        error_set(why, NULL, ERR_PERMISSION_DENIED,
                  "its certificate is not trusted (%s); a private authority goes in the token's "
                  "`ca_file`",
                  X509_verify_cert_error_string(verdict));
}
