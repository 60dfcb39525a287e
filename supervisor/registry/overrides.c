#include "supervisor/registry/overrides.h"

#include "common/settings/types.h"
#include "supervisor/registry/draft.h"
#include "supervisor/registry/names.h"

#include <fnmatch.h>

#define IS_THE_SERVERS "is the server's to define; to refuse some arguments, use a rule or a hook"
#define RUNS_AGAIN "is only for a local command; a server's tool runs once it is approved"

static const struct setting override_settings[] = {
    MISPLACED("name", "cannot be overridden; rename the tool in 'tools_mapping'"),
    MISPLACED("sandbox", "is of the whole server; move it to the top level"),
    MISPLACED("health", "is of the whole server; move it to the top level"),
    MISPLACED("parameters", IS_THE_SERVERS),
    MISPLACED("output_schema", IS_THE_SERVERS),
    MISPLACED("apply", RUNS_AGAIN),
    MISPLACED("undo", RUNS_AGAIN),
    MISPLACED("preview", RUNS_AGAIN),
    GOES_ON_IN(tool_settings),
};

#define MEMBER(name) offsetof(struct declaration, name), sizeof(((struct declaration *)0)->name)

/* The members of a declaration that each key of an override replaces. */
static const struct member {
    const char *key;
    size_t offset, size;
    bool restricts;
} members[] = {
    { "description", MEMBER(description), false },
    { "version", MEMBER(version), false },
    { "tags", MEMBER(tags), false },
    { "enabled", MEMBER(enabled), false },
    { "required_scope", MEMBER(required_scope), true },
    { "required_scope", MEMBER(server_scopes), true },
    { "dangerous", MEMBER(dangerous), false },
    { "approvers", MEMBER(approvers), true },
    { "guardrails", MEMBER(hook), true }, // NOLINT(bugprone-sizeof-expression)
    { "guardrails", MEMBER(hook_may_approve), true },
    { "result_processor", MEMBER(processor), true }, // NOLINT(bugprone-sizeof-expression)
    { "read_only", MEMBER(read_only), false },
    { "idempotent", MEMBER(idempotent), false },
    { "timeout_ms", MEMBER(timeout_ms), false },
    { "max_result_bytes", MEMBER(max_result_bytes), false },
    { "max_result_bytes", MEMBER(max_result_bytes_is_set), false },
    { "max_concurrent_tasks", MEMBER(max_concurrent_tasks), true },
    { "rate_limit", MEMBER(rate_limit), true },
    { "priority", MEMBER(priority), false },
    { "priority", MEMBER(has_priority), false },
    { "retry", MEMBER(retry), false },
    { "circuit_breaker", MEMBER(circuit_breaker), false },
    { "mask", 0, 0, true }, /* these two add to what it has */
    { "adds_labels", 0, 0, true },
};

/* A key may stand alone, in `auth`, or before a dot. */
static bool gives(const struct node *map, const char *key) {
    for (size_t i = 0; map && i < map->count; i++) {
        struct slice rest = map->keys[i]->text, step;
        if (map->items[i]->kind == NODE_NULL)
            continue;
        if (slice_is(rest, "auth") && map->items[i]->kind == NODE_MAP && gives(map->items[i], key))
            return true;
        if (slice_starts_with(rest, SLICE("auth.")))
            rest = slice_after(rest, strlen("auth."));
        if (slice_split(&rest, '.', &step) && slice_is(step, key))
            return true;
    }
    return false;
}

static struct override read_override(const struct reading *outer, const struct config *config,
                                     struct policies *policies, const struct node *map,
                                     const struct declaration *base) {
    scoped(reading) struct reading reading = *outer;
    reading.given = (struct map){ 0 };
    struct draft draft = draft_of(map);
    struct declaration *tool = &draft.tool;
    tool->name = tool->server = base->name;
    tool->apply = APPLY_RERUN;
    tool->max_concurrent_tasks = base->max_concurrent_tasks;
    settings_preset(&reading, override_settings, &draft);
    settings_apply(&reading, override_settings, map, &draft);
    draft_settle_rate_limit(&reading, &draft);
    draft_settle_resilience(&reading, &draft, base->retry, base->circuit_breaker);
    safeguards_settle(&reading, config, &draft.safeguards, tool);
    safeguards_add_aides(&reading, policies, &draft.safeguards, tool);
    tool->max_result_bytes_is_set = true;

    struct override override = { .settings = *tool };
    for (size_t i = 0; i < COUNT_OF(members); i++)
        override.given |= (unsigned)gives(map, members[i].key) << i;
    return override;
}

static bool is_glob(const struct node *key) {
    return strpbrk(key->text.data, "*?[");
}

static void add_overrides(struct reading *reading, const struct config *config,
                          struct policies *policies, const struct node *map, bool globs,
                          struct server_declaration *server) {
    for (size_t i = 0; i < map->count; i++) {
        const struct node *key = map->keys[i], *settings = map->items[i];
        if (is_glob(key) != globs)
            continue;
        if (settings->kind != NODE_MAP) {
            node_fault(key, reading->faults,
                       "'%.140s' in 'overrides' needs settings, as in %.140s: {dangerous: true}",
                       key->text.data, key->text.data);
            continue;
        }
        struct override override =
            read_override(reading, config, policies, settings, &server->base);
        override.pattern = key->text.data;
        override.key = key;
        *ARENA_PUSH(reading->arena, server->overrides, server->override_count) = override;
    }
}

void overrides_read(struct reading *reading, const struct config *config, struct policies *policies,
                    const struct node *map, struct server_declaration *server) {
    struct setting_value value = { reading, &(struct setting){ .name = "overrides" }, map };
    if (!map || !setting_is_map(&value, "{TOOL: {dangerous: true}}"))
        return;
    add_overrides(reading, config, policies, map, true, server);
    add_overrides(reading, config, policies, map, false, server);
}

bool override_matches(const struct override *override, const char *upstream_name) {
    return strcmp(override->pattern, upstream_name) == 0 ||
           (is_glob(override->key) && fnmatch(override->pattern, upstream_name, 0) == 0);
}

const char *override_widen_mask(const struct override *override, const char *mask,
                                struct arena *arena) {
    const char *more = override->settings.mask;
    return mask && more ? arena_format(arena, "%s%s", mask, more) : mask ?: more;
}

static struct strings widen_labels(const struct override *override, struct strings labels,
                                   struct arena *arena) {
    struct strings all = { 0 };
    strings_add_missing(&all, arena, labels);
    strings_add_missing(&all, arena, override->settings.adds_labels);
    return all;
}

void override_apply(const struct override *override, struct declaration *tool,
                    struct arena *arena) {
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (override->given & 1u << i)
            memcpy((char *)tool + members[i].offset,
                   (const char *)&override->settings + members[i].offset, members[i].size);
    tool->stated |= override->settings.stated;
    tool->mask = override_widen_mask(override, tool->mask, arena);
    tool->adds_labels = widen_labels(override, tool->adds_labels, arena);
}

struct declaration *server_tool_as_declared(const struct server_declaration *server,
                                            const struct mapped_tool *mapped, struct arena *arena) {
    struct declaration *tool = arena_allocate(arena, sizeof *tool);
    *tool = server->base;
    tool->name =
        mapped->local_tool ?: names_within(server->namespace, mapped->server_tool, false, arena);
    for (size_t i = 0; i < server->override_count; i++)
        if (override_matches(&server->overrides[i], mapped->server_tool))
            override_apply(&server->overrides[i], tool, arena);
    if (tool->server_scopes.count)
        tool->required_scope = arena_format(arena, "tools:%s", tool->name);
    return tool;
}

bool override_restricts(const struct override *override) {
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (override->given & 1u << i && members[i].restricts)
            return true;
    return override->settings.dangerous || !override->settings.enabled;
}
