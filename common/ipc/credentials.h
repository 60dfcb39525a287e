/* credentials.h: what a backend's worker is told of its credentials, and how it gets a token for a
 * caller. Part of message.h. */
#pragma once
#include "common/bounds.h"
#include "common/ipc/record.h"

#define MAX_SECRET_BYTES KiB(16)
#define MAX_CALLERS_SECRETS_BYTES MiB(4)
#define MAX_CREDENTIALS 16
#define MAX_CREDENTIALS_BYTES MiB(16)
#define MAX_HOLDER_BYTES 320

enum credential_type {
    CREDENTIAL_BEARER,
    CREDENTIAL_API_KEY,
    CREDENTIAL_BASIC,
    CREDENTIAL_CERTIFICATE,
    CREDENTIAL_CLIENT,   /* OAuth2 client credentials */
    CREDENTIAL_EXCHANGE, /* RFC 8693 */
    CREDENTIAL_TYPE_COUNT
};

enum credential_place {
    PLACE_USUAL, /* Authorization; but for an API key, wherever its scheme says */
    PLACE_HEADER,
    PLACE_QUERY,
    PLACE_COOKIE,
    PLACE_COUNT
};

/* What is asked of a token endpoint. Each but the first two may be "". */
struct token_order {
    const char *client_id, *client_secret;
    const char *url;
    uint64_t secret_is_posted; /* and not sent as Basic */
    const char *scope, *audience, *resource;
};
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TOKEN_ORDER_FIELDS(F, o)                                                                   \
    F(o.client_id, KiB(1)), F(o.client_secret, MAX_SECRET_BYTES), F(o.url, MAX_TEXT_BYTES),        \
        F(o.secret_is_posted, 1), F(o.scope, MAX_TEXT_BYTES), F(o.audience, MAX_TEXT_BYTES),       \
        F(o.resource, MAX_TEXT_BYTES)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A backend's first message has one of these for each entry of its `credentials`. */
struct credential {
    uint64_t type, place;
    const char *parameter;     /* the name of its header, query parameter or cookie */
    const char *prefix;        /* stands before the secret */
    const char *scheme;        /* the security scheme that it answers; or "" */
    uint64_t is_for_discovery; /* sent only in requests that are no caller's */
    const char *secret;        /* under Basic, user:password */
    uint64_t is_per_caller;
    struct slice callers; /* then a name, its secret, and so on; each ends with NUL */
    struct slice certificate, key;
    struct token_order order; /* empty under CREDENTIAL_EXCHANGE, which is identity's to do */
};
extern const struct field credential_layout[];

static inline bool credential_is_personal(const struct credential *credential) {
    return credential->is_per_caller || credential->type == CREDENTIAL_EXCHANGE;
}

struct message_exchange {
    const char *token; /* the caller's own */
    struct token_order order;
};

struct message_granted {
    uint64_t error; /* an error_code; after one, only `message` counts */
    const char *message;
    const char *token;
    uint64_t lasts_ms;
};
