/* overrides.h: what the operator says of single tools of a server, before those tools are known. */
#pragma once
#include "supervisor/registry/policies.h"
#include "supervisor/registry/server_declaration.h"

struct override {
    const char *pattern; /* the server's name for a tool, or a glob */
    const struct node *key;
    struct declaration settings; /* only those that it gives count */
    unsigned given;              /* a bit for each */
};

/* Fills `server->overrides` from `map`, which may be NULL: globs as written, then whole names. */
void overrides_read(struct reading *reading, const struct config *config, struct policies *policies,
                    const struct node *map, struct server_declaration *server);

bool override_matches(const struct override *override, const char *upstream_name);
/* `mask`, with the fields that the override adds. */
const char *override_widen_mask(const struct override *override, const char *mask,
                                struct arena *arena);
/* `mask` and `adds_labels` add to what the tool has. The rest replace it. */
void override_apply(const struct override *override, struct declaration *tool, struct arena *arena);
/* Whether a tool that it was meant for, and missed, would be less guarded than was wanted. */
bool override_restricts(const struct override *override);
/* What the file alone says of one of the server's tools, before any hint. */
struct declaration *server_tool_as_declared(const struct server_declaration *server,
                                            const struct mapped_tool *mapped, struct arena *arena);
