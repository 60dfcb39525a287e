#include "supervisor/registry/clashes.h"

#include "supervisor/registry/names.h"
#include "supervisor/registry/overrides.h"

static bool may_share(const struct name_claim *a, const struct name_claim *b) {
    return a->has_priority && b->has_priority && a->owner != b->owner &&
           a->is_of_server == b->is_of_server && strcmp(a->name, b->name) == 0;
}

static void claim(struct declarations *declarations, struct name_claim wanted,
                  struct faults *faults) {
    const char *alias = names_alias(wanted.name, &declarations->arena);
    struct name_claim *other = map_get(&declarations->names, slice_of(alias));
    if (!other) {
        struct name_claim *kept = arena_allocate(&declarations->arena, sizeof *kept);
        *kept = wanted;
        map_put(&declarations->names, slice_of(alias), kept);
    } else if (may_share(other, &wanted)) {
        if (++other->sharers == MAX_BACKENDS)
            node_fault(wanted.source, faults, "'%s' has more than %d backends; remove some",
                       wanted.name, MAX_BACKENDS);
    } else if (strcmp(other->name, wanted.name) == 0) {
        node_fault(wanted.source, faults, "the name '%s' is also given at %s:%u; rename one",
                   wanted.name, other->source->file, other->source->line);
    } else {
        node_fault(wanted.source, faults,
                   "MCP clients would see both '%s' and '%s' (%s) as '%s'; rename one", wanted.name,
                   other->name, other->source->file, alias);
    }
}

static void claim_own_name(struct declarations *declarations, const struct declaration *declared,
                           struct faults *faults) {
    const struct node *source = node_member(declared->source, "name");
    claim(declarations,
          (struct name_claim){ declared->name, source, declared,
                               .is_of_server = declared->server != NULL,
                               .has_priority = declared->has_priority },
          faults);
}

/* One of its tools may have the server's own name: whatever grants the one grants the other. */
static void claim_for_server(struct declarations *declarations,
                             const struct server_declaration *server, struct faults *faults) {
    bool is_own_name_claimed = false;
    for (size_t i = 0; i < server->mapping_count; i++) {
        const struct mapped_tool *mapped = &server->mapping[i];
        const struct declaration *tool =
            server_tool_as_declared(server, mapped, &declarations->arena);
        const char *name = tool->name;
        claim(declarations,
              (struct name_claim){ name, mapped->source, &server->base, mapped,
                                   .has_priority = tool->has_priority },
              faults);
        is_own_name_claimed |= strcmp(name, server->base.name) == 0;
    }
    if (!is_own_name_claimed)
        claim_own_name(declarations, &server->base, faults);
}

void clashes_refuse(struct declarations *declarations, struct faults *faults) {
    for (size_t i = 0; i < declarations->count; i++)
        claim_own_name(declarations, &declarations->items[i], faults);
    for (size_t i = 0; i < declarations->server_count; i++)
        claim_for_server(declarations, &declarations->servers[i], faults);
}
