/* grant.h: one request to an OAuth2 token endpoint, and its answer. For a backend's worker and for
 * identity alike. */
#pragma once
#include "common/ipc/credentials.h"
#include "worker/shared/outbound/outbound.h"

#define MAX_GRANT_BYTES KiB(256)

/* Does nothing with an empty value. */
void form_add(struct buffer *form, const char *name, const char *value);
/* What is asked for, and who asks. */
void grant_add_order(const struct token_order *order, struct buffer *headers, struct buffer *form);
/* The headers with which a client posts a form, as RFC 6749 has them in 2.3.1. */
void grant_add_basic(const char *id, const char *secret, struct buffer *headers);

/* Each spelling in which such a request holds a secret, for grant_read. The token may be "". */
void grant_list_secrets(const struct token_order *order, const char *subject_token,
                        struct buffer *secrets);

struct grant {
    struct buffer token;
    uint64_t lasts_ms;
};
void drop_grant(struct grant *grant);

/* For on_end. ERR_PERMISSION_DENIED if the endpoint will not grant this, ERR_CONFIG if it does not
 * know our client, and otherwise ERR_ISSUER_UNAVAILABLE. The message may quote the endpoint, less
 * the `secrets` that it was sent. */
MUST_USE bool grant_read(const struct exchange *exchange, const struct outbound_fault *fault,
                         struct slice secrets, struct grant *grant, struct error *err);
