#include "supervisor/registry/registry.h"

#include "supervisor/access/lint.h"
#include "supervisor/backends/exec_link.h"
#include "supervisor/registry/catalogs.h"
#include "supervisor/registry/news.h"
#include "supervisor/registry/server_tools.h"
#include "supervisor/servers/server.h"

#include <stdlib.h>

static struct registry *current;
static ev_timer refresh_due;
static void (*on_refreshed)(void);

struct registry *registry_current(void) {
    return current;
}

char *registry_describe(const struct registry *registry) {
    size_t tools = 0, servers = registry->server_count;
    for (size_t i = 0; i < registry->load->tool_count; i++)
        tools += tool_is_served(&registry->load->commands[i]);
    scoped(buffer) struct buffer text = { 0 };
    buffer_format(&text, "%zu tool%s", tools, tools == 1 ? "" : "s");
    if (servers)
        buffer_format(&text, " and %zu MCP server%s", servers, servers == 1 ? "" : "s");
    return text_copy(buffer_text(&text));
}

struct tool *registry_find(const struct registry *registry, const char *name) {
    return map_get(&registry->by_name, slice_of(name));
}

struct catalog *registry_catalog(const struct registry *registry,
                                 const struct offered_server *server) {
    return registry->catalogs[server - registry->servers];
}

bool registry_withholds_instructions(const struct registry *registry,
                                     const struct offered_server *server) {
    const struct catalog *catalog = registry_catalog(registry, server);
    return catalog && server_holds_back(server, &catalog->instructions);
}

struct plan *tool_plan(struct tool *tool, const struct registry *registry) {
    struct error err;
    bool is_run = tool->declared->enabled && tool->declared->command;
    if (is_run && (!tool->plan || !plan_is_current(tool->plan)))
        tool_make_plan(tool, &registry->load->surroundings, &err);
    return tool->plan;
}

void registry_add(struct registry *registry, struct tool *tool, bool has_its_name) {
    if (tool->server) {
        const struct tool *before = current ? registry_find(current, tool->declared->name) : NULL;
        bool is_the_same = has_its_name && before && before->server;
        tool->lane = is_the_same ? lane_hold(before->lane) : lane_new();
        tool->generation = registry->generation;
        tool->index = registry->count;
    }
    *ARENA_PUSH(&registry->arena, registry->tools, registry->count) = tool;
    registry->enabled_count += tool_is_served(tool);
    if (has_its_name) {
        map_put(&registry->by_name, slice_of(tool->declared->name), tool);
        map_put(&registry->by_name, slice_of(tool->alias), tool);
    }
}

static void follow_catalog(struct offered_server *server, const struct catalog *catalog,
                           struct arena *arena) {
    const struct server_declaration *declared = server->declared;
    const struct catalog_entry *said = &catalog->instructions;
    uint64_t kept_back =
        (declared->offers_resources ? 0 : SERVER_RESOURCES | SERVER_SUBSCRIPTIONS) |
        (declared->offers_prompts ? 0 : SERVER_PROMPTS) |
        (declared->offers_resources || declared->offers_prompts ? 0 : SERVER_COMPLETIONS);
    server->features = catalog->features & SERVER_FEATURES & ~kept_back;
    if (said->is_listed && !server_holds_back(server, said))
        server->instructions = arena_copy(arena, catalog_entry_listed(said)->definition);
}

static void add_servers_tools(struct registry *registry) {
    struct applicants applicants = { 0 };
    registry->catalogs =
        arena_allocate(&registry->arena, registry->server_count * sizeof(struct catalog *));
    for (size_t i = 0; i < registry->server_count; i++) {
        struct offered_server *server = &registry->servers[i];
        struct catalog *catalog = catalogs_find(server->declared->base.name);
        if (!catalog)
            continue;
        registry->catalogs[i] = catalog_hold(catalog);
        follow_catalog(server, catalog, &registry->arena);
        server_tools_gather(registry, server, catalog, &applicants);
    }
    server_tools_admit(registry, applicants);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(struct tool *const *)a)->declared->name,
                  (*(struct tool *const *)b)->declared->name);
}

static struct registry *derive(struct load *load) {
    struct registry *registry = allocate(sizeof *registry);
    *registry = (struct registry){ .references = 1,
                                   .generation = generation_next(),
                                   .load = load_hold(load),
                                   .config = load->config,
                                   .notify = load->notify,
                                   .servers = load->servers,
                                   .server_count = load->server_count };
    for (size_t i = 0; i < load->tool_count; i++)
        registry_add(registry, &load->commands[i], true);
    add_servers_tools(registry);
    if (registry->count)
        qsort(registry->tools, registry->count, sizeof(struct tool *), by_name);
    lint_registry(registry);
    return registry;
}

static void set_limit(struct tool *tool) {
    lane_set_limit(tool->lane, tool->declared->max_concurrent_tasks);
}

static void swap_in(struct load *load) {
    ev_timer_stop(EV_DEFAULT, &refresh_due);
    for (size_t i = 0; current && i < current->server_count; i++)
        current->servers[i].instructions = ""; /* they lie in its arena */
    scoped(registry) struct registry *before = current;
    current = derive(load);
    for (size_t i = 0; i < current->count; i++)
        set_limit(current->tools[i]);
    news_log(before, current);
}

void registry_serve(struct load *load) {
    road_set_limit(&exec_backend.road, load->config->sandbox.max_running);
    for (size_t i = load->tool_count; i < load->command_count; i++)
        set_limit(&load->commands[i]);
    for (size_t i = 0; i < load->server_count; i++)
        server_discover(load->servers[i].process);
    /* Its servers must hear that they are replaced before they are stopped. */
    scoped(registry) struct registry *before UNUSED = current ? registry_hold(current) : NULL;
    swap_in(load);
    servers_serve(current);
    servers_vet_rules();
    watches_review();
}

void registry_refresh(void) {
    swap_in(current->load);
    servers_vet_rules();
    watches_review();
    if (on_refreshed)
        on_refreshed();
}

static void on_refresh_due(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    registry_refresh();
}

void registry_refresh_soon(void) {
    ev_set_cb(&refresh_due, on_refresh_due);
    ev_timer_start(EV_DEFAULT, &refresh_due);
}

void registry_on_refresh(void (*callback)(void)) {
    on_refreshed = callback;
}

struct registry *registry_hold(struct registry *registry) {
    registry->references++;
    return registry;
}

void drop_registry(struct registry **pointer) {
    struct registry *registry = take(*pointer);
    if (!registry || --registry->references > 0)
        return;
    for (size_t i = 0; i < registry->count; i++)
        if (registry->tools[i]->server)
            drop_tool(registry->tools[i]);
    for (size_t i = 0; i < registry->server_count; i++) {
        server_retire(registry->servers[i].process, registry->generation);
        drop_catalog(&registry->catalogs[i]);
    }
    drop_map(&registry->by_name);
    drop_faults(&registry->findings);
    drop_load(&registry->load);
    drop_arena(&registry->arena);
    free(registry);
}
