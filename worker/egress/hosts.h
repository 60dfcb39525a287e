/* hosts.h: the hosts that may have this policy's secrets, and the TLS on either side of us. */
#pragma once
#include "worker/egress/reach.h"
#include "worker/shared/net/stream.h"

/* One way of writing a secret. */
struct spelling {
    struct slice secret;
    struct slice stand_in; /* absent where there is no such way of writing it */
};

struct token {
    struct slice stand_in, secret, secret_in_url;
};

struct served_host {
    struct network_rule rule;
    bool is_plain;
    struct slice authorities;
    struct token *tokens;
    size_t token_count;
    struct spelling *spellings; /* of all of those */
    size_t spelling_count, longest_spelling;
    SSL_CTX *as_server, *as_client; /* made when first needed */
};

MUST_USE bool token_hosts_load(const struct message_egress_policy *policy, struct error *err);
struct served_host *token_host_find(const struct destination *to); /* or NULL */

/* Puts TLS on both streams: towards the tool as that host, and towards the host as a client that
 * accepts only its certificate. */
MUST_USE bool token_host_secure(struct served_host *served, struct stream *tool,
                                struct stream *host, struct error *why);
void token_host_explain_failure(const SSL *towards_host, struct error *why);
