/* server_draft.h: a server's declaration while it is read. */
#pragma once
#include "common/settings/remote.h"
#include "supervisor/registry/draft.h"
#include "supervisor/registry/server_declaration.h"

enum {
    ISOLATION_CALLER,
    ISOLATION_SHARED
};

struct server_draft {
    struct draft common;
    struct server_declaration server; /* its `base` is filled last */
    unsigned transport, isolation;
    bool is_pinned, syncs;
    const struct node *cwd, *env, *overrides;
};

/* Settles how the server is reached: its transport, then its command and policy or its URL, and the
 * secrets of either. Refuses the keys of the other way. */
void server_route_settle(struct reading *reading, struct policies *policies,
                         struct server_draft *draft);
/* The same for a REST service: its document, and its URL. */
void rest_route_settle(struct reading *reading, struct server_draft *draft);
