/* context.h: what a client has said beside its request, as server.h describes it. */
#pragma once
#include "worker/mcp/members.h"

/* Borrowed from the context's text. Zeroed, the client has said nothing. */
struct client_context {
    struct slice meta, input_responses, request_state, headers;
    struct slice capabilities;
    int log_level; /* 0 wants no log */
    bool has_progress_token;
};

MUST_USE bool context_read(struct slice text, struct client_context *context, struct error *err);
/* Whether the client could answer such a request of a server's. */
bool context_allows(const struct client_context *context, struct slice method, struct slice params);
/* What a client must declare for that method, or NULL if no client is asked it. */
const char *context_capability_for(struct slice method);
/* Adds those of its capabilities that a gateway can stand behind, as an object. */
void context_add_capabilities(const struct client_context *context, bool can_be_asked,
                              struct buffer *out);
/* Adds the members of `_meta` that are not about this one hop. */
void context_add_foreign_meta(const struct client_context *context, struct buffer *out);

/* From 1 for "debug"; 0 for what is no level. */
int context_level_of(struct slice name);
const char *context_level_name(int level);
