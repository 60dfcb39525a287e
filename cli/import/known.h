/* known.h: what well-known servers and tokens need. Lists have spaces between. */
#pragma once
#include "cli/import/entry.h"

struct known_server {
    const char *names;       /* globs, for its package, program or image */
    bool changes_paths;      /* it writes in the folders that it is given */
    const char *store;       /* the option or variable that names a file that it keeps */
    const char *own_store;   /* where that file goes if none is named */
    const char *hosts;       /* beyond those of its tokens */
    const char *alternative; /* to its container image */
    const char *caveat;
};

const struct known_server *known_server(const char *name); /* NULL for a stranger */
/* The public host to which the token in this variable is sent, in a header; or NULL. */
const char *known_token_host(const char *variable);
