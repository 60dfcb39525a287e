/* mirror.h: where this user gets packages from. */
#pragma once
#include "cli/import/entry.h"

struct mirror {
    const char *url;                 /* without credentials */
    const char *scope_url;           /* the registry of an npm package's own scope, or NULL */
    struct pairs places;             /* "host:port", each with the reason */
    const char *authorities;         /* a file of certificates, or NULL */
    const char *user;                /* for a password; NULL for a token */
    const char *secret, *secret_url; /* or NULL */
};

/* From the entry, then the environment, then npm's, uv's or pip's settings, else the public one. */
MUST_USE bool mirror_find(struct entry *entry, struct mirror *mirror);
