/* certificate.h: the authority that one tool's sandboxes trust, and what it signs. The supervisor
 * makes it; only that tool's egress worker is given its key. Nothing here is kept on disk. */
#pragma once
#include "common/arena.h"

#include <openssl/x509.h>

/* Both in PEM. */
MUST_USE bool authority_make(struct arena *arena, struct slice *certificate, struct slice *key);
/* For `host`, a name or an address, with a new `key`. The caller frees both. NULL if it fails. */
X509 *certificate_issue(struct slice authority, struct slice authority_key, const char *host,
                        EVP_PKEY **key);

void drop_bio(BIO **bio);
void drop_certificate(X509 **certificate);
void drop_private_key(EVP_PKEY **key);
