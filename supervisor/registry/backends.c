#include "supervisor/registry/backends.h"

#include "common/files.h"
#include "common/text.h"
#include "supervisor/registry/likeness.h"
#include "supervisor/registry/overrides.h"
#include "supervisor/registry/server_tools.h"

int backends_compare(const struct declaration *a, const struct declaration *b) {
    return strcmp(a->name, b->name)
               ?: b->has_priority - a->has_priority
               ?: (a->priority > b->priority) - (a->priority < b->priority)
               ?: strcmp(a->source->file, b->source->file);
}

static const char *place_of(const struct declaration *declared, const struct config *config,
                            struct arena *arena) {
    const char *file = declared->source->file, *top = config->tool.registry_dir;
    file = path_is_within(file, top) ? file + strlen(top) + 1 : strrchr(file, '/') + 1;
    const char *dot = strrchr(file, '.');
    struct slice stem = { file, dot ? (size_t)(dot - file) : strlen(file) };
    return arena_copy(arena, utf8_head(stem, MAX_PLACE_BYTES));
}

struct labeller {
    struct declarations *declarations;
    const struct config *config;
    struct faults *faults;
    struct map labels;
};

static void label(struct labeller *labeller, struct declaration *declared,
                  const struct declaration *before, const struct declaration *after) {
    struct arena *arena = &labeller->declarations->arena;
    declared->place = place_of(declared, labeller->config, arena);
    declared->label = declared->name;
    if ((!before || strcmp(before->name, declared->name) != 0) &&
        (!after || strcmp(after->name, declared->name) != 0))
        return;
    declared->label = arena_format(arena, "%s@%s", declared->name, declared->place);
    const struct declaration *other = map_get(&labeller->labels, slice_of(declared->label));
    if (other)
        node_fault(declared->source, labeller->faults,
                   "this backend and that of %s would both be '%s'; rename one of the files",
                   other->source->file, declared->label);
    map_put(&labeller->labels, slice_of(declared->label), declared);
}

void backends_label(struct declarations *declarations, const struct config *config,
                    struct faults *faults) {
    struct labeller labeller = { declarations, config, .faults = faults };
    struct declaration *items = declarations->items;
    struct server_declaration *servers = declarations->servers;
    for (size_t i = 0, count = declarations->count; i < count; i++)
        label(&labeller, &items[i], i ? &items[i - 1] : NULL, i + 1 < count ? &items[i + 1] : NULL);
    for (size_t i = 0, count = declarations->server_count; i < count; i++)
        label(&labeller, &servers[i].base, i ? &servers[i - 1].base : NULL,
              i + 1 < count ? &servers[i + 1].base : NULL);
    drop_map(&labeller.labels);
}

static void note_if_writer(struct map *writers, const struct declaration *tool) {
    if (tool->enabled && tool->has_priority && !tool->read_only)
        map_put(writers, slice_of(tool->name), (void *)tool);
}

void backends_settle_read_only(struct declarations *declarations) {
    scoped(arena) struct arena arena = { 0 };
    struct map writers = { 0 };
    for (size_t i = 0; i < declarations->count; i++)
        note_if_writer(&writers, &declarations->items[i]);
    for (size_t i = 0; i < declarations->server_count; i++) {
        const struct server_declaration *server = &declarations->servers[i];
        for (size_t k = 0; k < server->mapping_count; k++)
            note_if_writer(&writers, server_tool_as_declared(server, &server->mapping[k], &arena));
    }
    for (size_t i = 0; i < declarations->count; i++) {
        struct declaration *tool = &declarations->items[i];
        if (!(tool->stated & TOOL_READ_ONLY) && map_get(&writers, slice_of(tool->name)))
            tool->read_only = false;
    }
    drop_map(&writers);
}

struct vetting {
    const struct load *load;
    struct faults *faults;
    struct arena arena;
    struct map firsts; /* a tool's name, to its first backend */
};

static bool refuse_if_unlike(struct vetting *vetting, const struct declaration *first,
                             const struct declaration *other, const char *name) {
    const char *key = guard_that_differs(first, other, vetting->load);
    if (key)
        node_fault(node_member(other->source, key) ?: other->source, vetting->faults,
                   "this backend of '%s' and that of %s differ in '%s'; a call may go to either, "
                   "so make them the same",
                   name, first->source->file, key);
    return key != NULL;
}

static void vet_tool(struct vetting *vetting, const struct declaration *tool) {
    if (!tool->enabled || !tool->has_priority)
        return;
    const struct declaration *first = map_get(&vetting->firsts, slice_of(tool->name));
    if (first)
        refuse_if_unlike(vetting, first, tool, tool->name);
    else
        map_put(&vetting->firsts, slice_of(tool->name), (void *)tool);
}

static bool refuse_unlike_overrides(struct vetting *vetting, const struct server_declaration *a,
                                    const struct server_declaration *b,
                                    const struct server_declaration *whose) {
    for (size_t i = 0; i < whose->override_count; i++) {
        const char *pattern = whose->overrides[i].pattern;
        const struct mapped_tool any = { pattern, .local_tool = pattern };
        if (refuse_if_unlike(vetting, server_tool_as_declared(a, &any, &vetting->arena),
                             server_tool_as_declared(b, &any, &vetting->arena),
                             arena_format(&vetting->arena, "%s.%s", a->base.name, pattern)))
            return true;
    }
    return false;
}

static void vet_server(struct vetting *vetting, const struct server_declaration *server,
                       const struct server_declaration *before) {
    bool is_twin = before && strcmp(before->base.name, server->base.name) == 0;
    if (is_twin && (refuse_if_unlike(vetting, &before->base, &server->base, server->base.name) ||
                    refuse_unlike_overrides(vetting, before, server, before) ||
                    refuse_unlike_overrides(vetting, before, server, server)))
        return;
    for (size_t i = 0; i < server->mapping_count; i++)
        vet_tool(vetting, server_tool_as_declared(server, &server->mapping[i], &vetting->arena));
}

static void warn_of_retry(struct load *load, const struct node *map, const struct declaration *tool,
                          bool trusts_hints) {
    const struct node *retry = node_member(map, "retry");
    if (!retry || tool->retry.max_attempts < 2)
        return;
    if (tool->dangerous)
        node_fault(retry, &load->warnings,
                   "'retry' does nothing for '%s', since an approved call runs once; remove it",
                   tool->name);
    else if (!tool->read_only && !tool->idempotent && !trusts_hints)
        node_fault(retry, &load->warnings,
                   "'retry' can do little for '%s': a write is never sent twice, so only a request "
                   "that never left is retried; if a repeat is harmless, add 'idempotent: true' or "
                   "'read_only: true'",
                   tool->name);
}

static void warn_of_servers_retry(struct vetting *vetting, struct load *load,
                                  const struct server_declaration *server) {
    bool has_repeatable = server->trusts_hints;
    for (size_t i = 0; i < server->override_count; i++) {
        const struct override *override = &server->overrides[i];
        const struct mapped_tool any = { override->pattern, .local_tool = override->pattern };
        const struct declaration *tool = server_tool_as_declared(server, &any, &vetting->arena);
        has_repeatable |= tool->read_only || tool->idempotent;
        warn_of_retry(load, override->settings.source, tool, server->trusts_hints);
    }
    warn_of_retry(load, server->base.source, &server->base, has_repeatable);
}

void backends_vet(struct load *load, struct faults *faults) {
    struct vetting vetting = { load, .faults = faults };
    for (size_t i = 0; i < load->tool_count; i++) {
        const struct declaration *tool = load->commands[i].declared;
        vet_tool(&vetting, tool);
        warn_of_retry(load, tool->source, tool, false);
    }
    for (size_t i = 0; i < load->server_count; i++) {
        vet_server(&vetting, load->servers[i].declared, i ? load->servers[i - 1].declared : NULL);
        warn_of_servers_retry(&vetting, load, load->servers[i].declared);
    }
    drop_map(&vetting.firsts);
    drop_arena(&vetting.arena);
}

/* The operator's own file is the measure; after that, whichever its server calls dangerous. */
static const struct tool *measure_of(struct backends backends) {
    const struct tool *measure = NULL;
    for (size_t i = 0; i < backends.count; i++) {
        const struct tool *tool = backends.items[i];
        if (!tool->declared->enabled)
            continue;
        if (!tool->entry)
            return tool;
        if (!measure || tool->declared->dangerous > measure->declared->dangerous)
            measure = tool;
    }
    return measure;
}

static void join(struct registry *registry, struct backends backends) {
    const struct tool *measure = measure_of(backends);
    for (size_t i = backends.count; i-- > 0;) {
        struct tool *tool = backends.items[i];
        const char *key =
            measure && tool->entry
                ? guard_that_differs(measure->declared, tool->declared, registry->load)
                : NULL;
        if (key)
            tool_withhold(tool, WITHHELD_AS_UNLIKE,
                          arena_format(&registry->arena,
                                       "it differs in '%s' from the backend of %s; state that key "
                                       "for both",
                                       key, measure->declared->source->file));
        if (tool_is_served(tool))
            registry_give_name(registry, tool);
    }
    struct backends *kept = arena_allocate(&registry->arena, sizeof *kept);
    *kept = (struct backends){ backends.items, MIN(backends.count, MAX_BACKENDS) };
    map_put(&registry->shared_names, slice_of(backends.items[0]->declared->name), kept);
}

static bool are_backends(const struct tool *a, const struct tool *b) {
    return b->declared->has_priority && strcmp(a->declared->name, b->declared->name) == 0;
}

void backends_join(struct registry *registry) {
    for (size_t first = 0, end; first < registry->count; first = end) {
        for (end = first + 1;
             end < registry->count && are_backends(registry->tools[first], registry->tools[end]);)
            end++;
        if (end - first > 1)
            join(registry, (struct backends){ &registry->tools[first], end - first });
    }
}
