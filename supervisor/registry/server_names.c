/* Who gets a name. What the operator has named comes first, then a namespace's owner, then the tool
 * that was pinned earlier; so no server can take one, and the outcome survives a restart. */
#include "supervisor/registry/names.h"
#include "supervisor/registry/server_tools.h"

#include <stdlib.h>

static uint64_t seniority_of(const struct applicant *applicant) {
    return !applicant->declared->enabled ? UINT64_MAX
                                         : applicant->tool->entry->since ?: UINT64_MAX - 1;
}

static int by_right(const void *one, const void *other) {
    const struct applicant *a = one, *b = other;
    if (seniority_of(a) != seniority_of(b))
        return seniority_of(a) < seniority_of(b) ? -1 : 1;
    return strcmp(a->declared->server, b->declared->server)
               ?: strcmp(a->tool->upstream_name, b->tool->upstream_name);
}

static void give_name(const struct applicant *applicant, bool is_marked, struct arena *arena) {
    struct tool *tool = applicant->tool;
    const char *mapped = applicant->mapped ? applicant->mapped->local_tool : NULL;
    applicant->declared->name = mapped
                                    ?: names_within(tool->server->declared->namespace,
                                                    tool->upstream_name, is_marked, arena);
    tool->alias = names_alias(applicant->declared->name, arena);
}

/* The server in whose narrower namespace the name lies, or NULL. */
static const struct declaration *landlord_of(struct registry *registry, const struct tool *tool) {
    const struct declarations *declarations = registry->load->declarations;
    size_t own_size = strlen(tool->server->declared->serve.prefix);
    for (size_t i = 0; i < declarations->server_count; i++) {
        struct slice prefix = slice_of(declarations->servers[i].serve.prefix);
        if (prefix.size > own_size && slice_starts_with(slice_of(tool->alias), prefix))
            return &declarations->servers[i].base;
    }
    return NULL;
}

/* Itself, or another backend of it. */
static bool is_own_server(const struct declaration *other, const struct tool *tool) {
    return other && other->server && strcmp(other->server, tool->declared->server) == 0;
}

/* The declaration of whatever has a better right to the tool's name, or NULL. */
static const struct declaration *rival_of(struct registry *registry, const struct map *given,
                                          const struct applicant *applicant) {
    const struct tool *tool = applicant->tool;
    if (applicant->mapped)
        return NULL;
    const struct name_claim *claim =
        map_get(&registry->load->declarations->names, slice_of(tool->alias));
    if (claim && !is_own_server(claim->owner, tool))
        return claim->owner;
    const struct tool *holder = map_get(given, slice_of(tool->alias));
    if (holder && is_own_server(holder->declared, tool) &&
        strcmp(holder->upstream_name, tool->upstream_name) == 0)
        return NULL;
    return holder ? &holder->server->declared->base : landlord_of(registry, tool);
}

static void admit(struct registry *registry, struct map *given, const struct applicant *applicant) {
    struct tool *tool = applicant->tool;
    struct arena *arena = &registry->arena;
    give_name(applicant, false, arena);
    const struct declaration *rival = rival_of(registry, given, applicant);
    if (is_own_server(rival, tool)) {
        give_name(applicant, true, arena);
        rival = rival_of(registry, given, applicant);
    }
    if (!rival)
        map_put(given, slice_of(tool->alias), tool);
    if (!tool->entry->is_listed)
        return;

    if (rival)
        tool_withhold(tool, WITHHELD_FOR_NAME,
                      arena_format(arena,
                                   "it belongs to '%s' (%s); give '%s' another 'namespace', or "
                                   "rename the tool in its 'tools_mapping'",
                                   rival->name, rival->source->file, applicant->declared->server));
    server_tool_complete(registry, applicant);
    registry_add(registry, tool, !rival);
}

void server_tools_admit(struct registry *registry, struct applicants applicants) {
    scoped(map) struct map given = { 0 }; /* an alias, to the tool that holds it */
    if (applicants.count)
        qsort(applicants.items, applicants.count, sizeof *applicants.items, by_right);
    for (size_t i = 0; i < applicants.count; i++)
        admit(registry, &given, &applicants.items[i]);
}
