#include "supervisor/registry/registry.h"

#include "common/settings/reading.h"
#include "common/text.h"
#include "sandbox/pool/lease.h"
#include "supervisor/backends/exec_link.h"
#include "supervisor/clock.h"
#include "supervisor/process/child.h"
#include "supervisor/registry/identity.h"

#include <stdlib.h>

#define LONGEST_ALIAS 64
#define ALIAS_SUFFIX_BYTES 4
#define TOOL_UIDS (65536 - WORKER_UIDS)

static struct registry *current;

struct registry *registry_current(void) {
    return current;
}

struct tool *registry_find(const struct registry *registry, const char *name) {
    return map_get(&registry->by_name, slice_of(name));
}

const char *tool_status(const struct tool *tool) {
    return !tool->declared->enabled ? "disabled" : tool->problem ? "offline" : "ready";
}

static void forget_plan(struct tool *tool) {
    if (tool->plan)
        pool_forget(tool->plan);
    drop_plan(&tool->plan);
    drop_memory(&tool->problem);
}

static bool make_plan(struct tool *tool, const struct registry *registry, struct error *err) {
    const struct declaration *declared = tool->declared;
    forget_plan(tool);
    tool->plan = plan_build(&(struct plan_request){ .tool = declared->name,
                                                    .program = declared->program,
                                                    .argv = declared->argv,
                                                    .policy = &declared->policy,
                                                    .own_uid = tool->uid,
                                                    .surroundings = &registry->surroundings },
                            err);
    if (!tool->plan)
        tool->problem = text_copy(err->message);
    return tool->plan != NULL;
}

struct plan *tool_plan(struct tool *tool, const struct registry *registry) {
    struct error err;
    if (tool->declared->enabled && (!tool->plan || !plan_is_current(tool->plan)))
        make_plan(tool, registry, &err);
    return tool->plan;
}

/* A tool that cannot start costs only itself; a policy that must be refused costs the load. */
static void make_first_plan(struct tool *tool, struct registry *registry, struct faults *faults) {
    struct error err;
    if (make_plan(tool, registry, &err))
        return;
    const struct node *command = tool->declared->command;
    struct location at = err.at;
    if (!at.file[0]) {
        snprintf(at.file, sizeof at.file, "%s", command->file);
        at.line = command->line;
    }
    if (err.code == ERR_CONFIG)
        fault_at(faults, &at, "%s", err.message);
    else
        fault_at(&registry->warnings, &at, "'%s' cannot start: %s", tool->declared->name,
                 err.message);
}

static const char *alias_of(const char *name, struct arena *arena) {
    scoped(buffer) struct buffer alias = { 0 };
    for (const char *at = name; *at; at++)
        buffer_add(&alias, *at == '.' ? SLICE("__") : (struct slice){ at, 1 });
    if (alias.size > LONGEST_ALIAS) {
        char suffix[2 * ALIAS_SUFFIX_BYTES + 1];
        text_to_hex(crypto_sha256(slice_of(name)).bytes, ALIAS_SUFFIX_BYTES, suffix);
        alias.size = LONGEST_ALIAS - sizeof suffix;
        buffer_format(&alias, "_%s", suffix);
    }
    return arena_copy(arena, buffer_slice(&alias));
}

static void claim_name(struct registry *registry, struct tool *tool, const char *name,
                       struct faults *faults) {
    const struct tool *other = registry_find(registry, name);
    if (other && other != tool)
        node_fault(node_member(tool->declared->source, "name") ?: tool->declared->source, faults,
                   "MCP clients would see both '%s' and '%s' (%s) as '%s'; rename one",
                   tool->declared->name, other->declared->name, other->declared->source->file,
                   name);
    else
        map_put(&registry->by_name, slice_of(name), tool);
}

/* From its name, so that it stays the same over reloads and restarts unless two collide. */
static void claim_uid(struct tool *tool, const struct config *config, struct map *taken) {
    uint32_t offset;
    memcpy(&offset, crypto_sha256(slice_of(tool->declared->name)).bytes, sizeof offset);
    do
        tool->uid = (uint32_t)config->sandbox.first_uid + WORKER_UIDS + offset++ % TOOL_UIDS;
    while (map_get(taken, MAP_KEY(tool->uid)) && taken->count < TOOL_UIDS);
    map_put(taken, MAP_KEY(tool->uid), tool);
}

static struct slice joined_secrets(struct strings secrets, struct arena *arena) {
    scoped(buffer) struct buffer joined = { 0 };
    for (size_t i = 0; i < secrets.count; i++)
        buffer_add(&joined, (struct slice){ secrets.items[i], strlen(secrets.items[i]) + 1 });
    return (struct slice){ arena_copy(arena, buffer_slice(&joined)), joined.size };
}

struct builder {
    struct registry *registry;
    struct faults *faults;
    struct map uids;
};

/* `before` is the same tool in the generation that serves. `uid` is 0 for one of its own. */
static void fill(struct builder *builder, struct tool *tool, const struct declaration *declared,
                 const struct tool *before, uint32_t uid) {
    struct registry *registry = builder->registry;
    struct arena *arena = &registry->arena;
    *tool = (struct tool){ .declared = declared,
                           .alias = alias_of(declared->name, arena),
                           .tags = strings_as_lines(declared->tags, arena),
                           .secrets = joined_secrets(declared->policy.secrets, arena),
                           .uid = uid,
                           .generation = registry->generation,
                           .index = (uint64_t)(tool - registry->tools),
                           .lane = before ? lane_hold(before->lane) : lane_new() };
    if (tool->secrets.size > MAX_SECRETS_BYTES)
        node_fault(declared->source, builder->faults, "its secrets come to more than %zu MiB",
                   MAX_SECRETS_BYTES / MiB(1));
    if (!uid)
        claim_uid(tool, registry->config, &builder->uids);
    if (declared->enabled)
        make_first_plan(tool, registry, builder->faults);
}

static struct tool *add_aide(struct builder *builder, const struct declaration *declared,
                             const struct tool *before, uint32_t uid) {
    if (!declared)
        return NULL;
    struct tool *aide = &builder->registry->tools[builder->registry->count_with_aides++];
    fill(builder, aide, declared, before, uid);
    return aide;
}

static void add_tool(struct builder *builder, size_t index) {
    struct registry *registry = builder->registry;
    const struct declaration *declared = &registry->declarations->items[index];
    const struct tool *before = current ? registry_find(current, declared->name) : NULL;
    struct tool *tool = &registry->tools[index];
    fill(builder, tool, declared, before, 0);
    tool->hook = add_aide(builder, declared->hook, before ? before->hook : NULL, 0);
    tool->preview =
        add_aide(builder, declared->preview, before ? before->preview : NULL, tool->uid);
    if (declared->dangerous || declared->hook)
        tool->identity = identity_of(declared);
    claim_name(registry, tool, declared->name, builder->faults);
    claim_name(registry, tool, tool->alias, builder->faults);
    registry->enabled_count += declared->enabled;
}

static void add_tools(struct registry *registry, struct faults *faults) {
    const struct declarations *declarations = registry->declarations;
    size_t room = declarations->count + 1;
    for (size_t i = 0; i < declarations->count; i++)
        room += !!declarations->items[i].hook + !!declarations->items[i].preview;
    registry->tools = arena_allocate(&registry->arena, room * sizeof *registry->tools);
    registry->count = registry->count_with_aides = declarations->count;

    struct builder builder = { registry, .faults = faults };
    for (size_t i = 0; i < registry->count; i++)
        add_tool(&builder, i);
    registry->notify =
        add_aide(&builder, declarations->notify, current ? current->notify : NULL, 0);
    drop_map(&builder.uids);
}

static void add_all(struct strings *to, struct strings from, struct arena *arena) {
    for (size_t i = 0; i < from.count; i++)
        strings_add(to, arena, from.items[i]);
}

static void note_writable(struct registry *registry, const struct declaration *command,
                          struct map *seen) {
    for (size_t i = 0; command && i < command->policy.write.count; i++) {
        struct policy_path *write = &command->policy.write.items[i];
        if (!map_get(seen, slice_of(write->path)))
            strings_add(&registry->surroundings.writable, &registry->arena, write->path);
        map_put(seen, slice_of(write->path), write);
    }
}

static void survey(struct registry *registry) {
    const struct config *config = registry->config;
    struct surroundings *around = &registry->surroundings;
    struct arena *arena = &registry->arena;
    add_all(&registry->files_read, config->files_read, arena);
    add_all(&registry->files_read, registry->declarations->files_read, arena);

    add_all(&around->secret_paths, registry->files_read, arena);
    add_all(&registry->files_read, registry->declarations->aide_files, arena); /* no secrets */
    strings_add(&around->secret_paths, arena, config->path);
    strings_add(&around->secret_paths, arena, config->state_dir);
    if (config->log.file)
        strings_add(&around->secret_paths, arena, config->log.file);
    /* A cover over a file is lost when an editor renames another over it; one over its folder is
     * not. */
    const char *folder = path_folder(arena, config->path);
    if (config_is_usual_folder(folder) || strcmp(strrchr(folder, '/'), "/config") == 0)
        strings_add(&around->covered, arena, folder);
    strings_add(&around->own_folders, arena, config->tool.registry_dir);
    strings_add(&around->own_folders, arena, config->sandbox.policy_dir);

    scoped(map) struct map seen = { 0 };
    for (size_t i = 0; i < registry->declarations->count; i++) {
        note_writable(registry, &registry->declarations->items[i], &seen);
        note_writable(registry, registry->declarations->items[i].hook, &seen);
    }
    note_writable(registry, registry->declarations->notify, &seen);
}

struct registry *registry_load(struct config *config, struct faults *warnings,
                               struct faults *faults) {
    static uint64_t last_generation;
    struct registry *registry = allocate(sizeof *registry);
    *registry = (struct registry){ .references = 1,
                                   .generation = ++last_generation,
                                   .loaded_ms = clock_unix_ms(),
                                   .config = config,
                                   .warnings = *warnings };
    *warnings = (struct faults){ 0 };
    registry->declarations = declarations_load(config, faults, &registry->warnings);
    survey(registry);
    add_tools(registry, faults);
    return registry;
}

void registry_serve(struct registry *registry) {
    road_set_limit(&exec_backend.road, registry->config->sandbox.max_running);
    for (struct tool *tool = registry->tools; tool < registry->tools + registry->count_with_aides;
         tool++)
        lane_set_limit(tool->lane, tool->declared->max_concurrent_tasks);
    drop_registry(&current);
    current = registry;
}

struct registry *registry_hold(struct registry *registry) {
    registry->references++;
    return registry;
}

void drop_registry(struct registry **pointer) {
    struct registry *registry = take(*pointer);
    if (!registry || --registry->references > 0)
        return;
    exec_link_retire(registry->generation);
    for (size_t i = 0; i < registry->count_with_aides; i++) {
        forget_plan(&registry->tools[i]);
        drop_lane(&registry->tools[i].lane);
    }
    drop_map(&registry->by_name);
    drop_faults(&registry->warnings);
    drop_declarations(&registry->declarations);
    drop_config(&registry->config);
    drop_arena(&registry->arena);
    free(registry);
}
