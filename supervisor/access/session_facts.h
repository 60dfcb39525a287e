/* session_facts.h: a session as it is stored, and the credential at the top of its makers. */
#pragma once
#include "supervisor/access/caller.h"

struct session_facts {
    const char *sha256;
    struct narrowing narrowing;
    struct strings scopes, tools, labels, models;
    uint64_t expires_ms, depth;
    const char *maker; /* its fingerprint, which for a session is its id */

    /* Of a maker that is no session. A key is looked up again; of any other, a copy is kept. */
    struct {
        const char *id, *name;
        const char *basis; /* the settings under which it was let in, or "" for a key */
        const char *signer;
        struct strings scopes, groups, tools;
        bool is_revocable; /* and no restart could tell, since its text is not stored */
        const char *node;  /* that has the text, and asks its issuer */
    } root;
};

void session_facts_write(const struct session_facts *facts, struct buffer *body);
void session_facts_read(struct slice body, struct session_facts *facts, struct arena *arena);

/* Fills in `maker`, `depth` and `root`, which borrow. */
void session_facts_name_maker(struct session_facts *facts, const struct caller *maker,
                              struct arena *arena);
/* Whether a maker that is no session would still be let in. */
bool session_root_stands(const struct session_facts *facts);
/* Whether it is a token that can be revoked, and the only node that would hear of that is lost. */
bool session_root_is_unchecked(const struct session_facts *facts);
/* A reference to that maker, or NULL if it no longer stands. */
struct caller *session_root_restore(const struct session_facts *facts);
