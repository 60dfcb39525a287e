/* policy.h: what an operator allows a sandbox, with `extends` resolved. It adds to what every
 * sandbox has: a private /tmp, the system's programs, and the tool's own script and interpreter. */
#pragma once
#include "sandbox/network/rule.h"

struct policy_path {
    const char *path; /* absolute and normal; links are not resolved */
    const char *file; /* where the operator wrote it */
    unsigned line;
};

struct policy_paths {
    struct policy_path *items;
    size_t count;
};

struct policy_value {
    const char *name; /* of a variable, or a file's absolute path */
    struct slice value;
};

struct policy_values {
    struct policy_value *items;
    size_t count;
};

struct sandbox_limits {
    uint64_t memory; /* bytes */
    uint64_t processes;
    double cpus;
    uint64_t tmp; /* bytes in /tmp */
};

struct token_host {
    struct network_rule rule; /* one host and one port */
    bool is_plain;            /* HTTP, and not HTTPS */
};

struct token_hosts {
    struct token_host *items;
    size_t count;
};

/* The variable `name` holds the stand-in. Only the egress worker is given the secret. */
struct policy_token {
    const char *name, *stand_in, *secret;
    struct token_hosts hosts;
    struct slice authorities; /* in PEM; empty for the system's */
};

struct policy_tokens {
    struct policy_token *items;
    size_t count;
};

struct policy_network {
    struct network_rules rules; /* the tokens' hosts are among them */
    struct policy_tokens tokens;
    struct slice certificate, key; /* in PEM, if a token's host speaks HTTPS */
};

struct policy {
    const char *name; /* NULL for one written inside a declaration */
    struct policy_paths read, write, sockets;
    struct policy_network network;
    const char *cwd; /* or NULL */
    struct policy_values env, files;
    struct strings secrets; /* the parts of those values that must never be shown */
    const char *user;       /* or NULL, for a uid of the tool's own */
    struct strings groups;
    struct sandbox_limits limits;
    const char *skill; /* a snapshot's folder, to show read-only at SKILL_MOUNT; or NULL */
};

/* Whether a tool can have effects that no overlay would hold back. */
static inline bool policy_reaches_out(const struct policy *policy) {
    return policy->network.rules.count > 0 || policy->sockets.count > 0;
}
