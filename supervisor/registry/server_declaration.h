/* server_declaration.h: an MCP server or a REST service, as its operator's file declares it. */
#pragma once
#include "common/settings/credentials.h"
#include "common/settings/table.h"
#include "supervisor/crypto.h"
#include "supervisor/registry/declaration.h"

struct policies;

struct mapped_tool {
    const char *server_tool;
    const char *local_tool; /* or NULL, for its usual name */
    const struct node *source;
};

struct server_declaration {
    /* Its name, and what its tools inherit. Over stdio, its command and policy too. Its
     * `max_concurrent_tasks` and `rate_limit` are of all its calls together. */
    struct declaration base;
    struct message_serve serve;
    struct credentials credentials;
    /* Of all that its worker and children depend on. A reload that leaves this alone leaves them
     * running. */
    struct digest connection;
    bool offers_resources, offers_prompts;
    const char *health_url;    /* or NULL; a bare path where the document names the host */
    const char *document_root; /* the folder of a document that is a file; or NULL */

    const char *namespace;       /* or "" */
    struct mapped_tool *mapping; /* none offers every tool */
    size_t mapping_count;
    struct override *overrides; /* in the order in which they apply */
    size_t override_count;
    bool trusts_hints;
};

/* Of an MCP server, and of a REST service. Both go on into the last. */
extern const struct setting server_settings[], rest_settings[], upstream_settings[];

/* As local_tool_read. */
MUST_USE bool server_declaration_read(const struct node *root, const struct config *config,
                                      struct policies *policies, struct server_declaration *server);
/* "stdio", "http", "sse" or "openapi" */
const char *server_transport_name(const struct server_declaration *server);

static inline bool server_is_rest(const struct server_declaration *server) {
    return server->serve.transport == TRANSPORT_OPENAPI;
}
