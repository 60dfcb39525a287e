#include "supervisor/registry/registry.h"

#include "supervisor/backends/exec_link.h"
#include "supervisor/servers/server.h"

#include <stdlib.h>

static struct registry *current;

struct registry *registry_current(void) {
    return current;
}

struct tool *registry_find(const struct registry *registry, const char *name) {
    return map_get(&registry->by_name, slice_of(name));
}

struct plan *tool_plan(struct tool *tool, const struct registry *registry) {
    struct error err;
    bool is_run = tool->declared->enabled && tool->declared->command;
    if (is_run && (!tool->plan || !plan_is_current(tool->plan)))
        tool_make_plan(tool, &registry->load->surroundings, &err);
    return tool->plan;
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
    for (struct tool *tool = load->commands; tool < load->commands + load->tool_count; tool++) {
        *ARENA_PUSH(&registry->arena, registry->tools, registry->count) = tool;
        map_put(&registry->by_name, slice_of(tool->declared->name), tool);
        map_put(&registry->by_name, slice_of(tool->alias), tool);
        registry->enabled_count += tool_is_served(tool);
    }
    return registry;
}

static void set_limit(struct tool *tool) {
    lane_set_limit(tool->lane, tool->declared->max_concurrent_tasks);
}

void registry_serve(struct load *load) {
    struct registry *registry = derive(load);
    road_set_limit(&exec_backend.road, load->config->sandbox.max_running);
    for (size_t i = 0; i < load->command_count; i++)
        set_limit(&load->commands[i]);
    drop_registry(&current);
    current = registry;
    servers_serve(current);
    watches_review();
}

struct registry *registry_hold(struct registry *registry) {
    registry->references++;
    return registry;
}

void drop_registry(struct registry **pointer) {
    struct registry *registry = take(*pointer);
    if (!registry || --registry->references > 0)
        return;
    drop_map(&registry->by_name);
    drop_load(&registry->load);
    drop_arena(&registry->arena);
    free(registry);
}
