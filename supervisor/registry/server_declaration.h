/* server_declaration.h: an MCP server, as its operator's file declares it. */
#pragma once
#include "supervisor/crypto.h"
#include "supervisor/registry/declaration.h"

struct server_declaration {
    /* Its name, and what its tools inherit. Over stdio, its command and policy too. Its
     * `max_concurrent_tasks` and `rate_limit` are of all its calls together. */
    struct declaration base;
    struct message_serve serve;
    /* Of all that its worker and children depend on. A reload that leaves this alone leaves them
     * running. */
    struct digest connection;
    bool offers_resources, offers_prompts;
};
