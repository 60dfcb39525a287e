/* The part of metrics.h that tells how each backend is now. */
#include "supervisor/models/models.h"
#include "supervisor/telemetry/metrics.h"

static const char *const sources[] = { "local", "skill", "mcp", "openapi", "model" };

struct roll {
    struct arena arena;
    const struct tool **items;
    size_t count;
};

static void drop_roll(struct roll *roll) {
    drop_arena(&roll->arena);
}

static void enrol(struct roll *roll, const struct tool *tool) {
    *ARENA_PUSH(&roll->arena, roll->items, roll->count) = tool;
}

/* Servers and models come first, since only so many backends are named. */
static void enrol_all(struct roll *roll, const struct registry *registry) {
    size_t position = 0;
    for (size_t i = 0; i < registry->server_count; i++)
        if (!switched_off_as(registry->servers[i].self))
            enrol(roll, registry->servers[i].self);
    for (const struct backends *alias;
         (alias = map_next(&registry->load->models->by_name, &position));)
        for (size_t i = 0; i < alias->count; i++)
            enrol(roll, alias->items[i]);
    for (size_t i = 0; i < registry->count; i++)
        if (tool_is_served(registry->tools[i]))
            enrol(roll, registry->tools[i]);
}

static bool is_server(const struct tool *tool) {
    return tool->server && tool->server->self == tool;
}

static bool has_its_own_health(const struct tool *tool) {
    return !tool->server || is_server(tool);
}

static uint64_t unhealthiness(const struct tool *tool) {
    return has_its_own_health(tool) ? health_of(tool) : 0;
}

static uint64_t is_cut_off(const struct tool *tool) {
    return tool->lane->vitals.breaker.common.open_until > 0;
}

static uint64_t callers_cut_off(const struct tool *tool) {
    return breaker_callers_shut_out(&tool->lane->vitals.breaker);
}

static uint64_t waiting_for(const struct tool *tool) {
    return tool->lane->waiting;
}

static uint64_t running_at(const struct tool *tool) {
    return tool->lane->running;
}

static const struct gauge {
    uint64_t (*read)(const struct tool *tool);
    const char *name, *sum_name, *help;
} gauges[] = {
    { unhealthiness, "backend_unhealthy", NULL, "1 if it is degraded, and 2 if offline." },
    { is_cut_off, "backend_breaker_open", "breakers_open", "Breakers that are open for all." },
    { callers_cut_off, "backend_callers_shut_out", "callers_shut_out",
      "Breakers that are open for one caller." },
    { waiting_for, "backend_calls_waiting", "calls_waiting", "Calls that wait for a turn." },
    { running_at, "backend_calls_running", "calls_running", "Calls that have a turn." },
};

static void expose_gauge(struct exposition *to, const struct gauge *gauge, const struct roll *roll,
                         size_t room) {
    uint64_t sum = 0;
    expose_family(to, gauge->name, gauge->help);
    for (size_t i = 0; i < roll->count; i++) {
        const struct tool *tool = roll->items[i];
        uint64_t value = gauge->read(tool);
        sum += value;
        if (value == 0 || room == 0)
            continue;
        room--;
        const char *backend = tool->declared->is_model ? tool->declared->label
                                                       : tool_backend_name(tool) ?: "";
        expose(
            to,
            LABELS("source", tool_source(tool), "name", tool->declared->name, "backend", backend),
            value);
    }
    if (gauge->sum_name)
        expose_single(to, gauge->sum_name, gauge->help, sum);
}

static void expose_census(struct exposition *to, const struct roll *roll) {
    uint64_t counts[COUNT_OF(sources)][HEALTH_OFFLINE + 1] = { 0 };
    for (size_t i = 0; i < roll->count; i++)
        for (size_t source = 0; source < COUNT_OF(sources); source++)
            if (has_its_own_health(roll->items[i]) &&
                strcmp(tool_source(roll->items[i]), sources[source]) == 0)
                counts[source][health_of(roll->items[i])]++;
    expose_family(to, "backends", "Commands, skills, servers and models' backends, by health.");
    for (size_t source = 0; source < COUNT_OF(sources); source++)
        for (enum health health = HEALTH_READY; health <= HEALTH_OFFLINE; health++)
            expose(to, LABELS("source", sources[source], "health", health_name(health)),
                   counts[source][health]);
}

void metrics_of_backends(struct exposition *to, const struct registry *registry) {
    scoped(roll) struct roll roll = { 0 };
    size_t withheld = 0;
    enrol_all(&roll, registry);
    for (size_t i = 0; i < registry->count; i++)
        withheld += registry->tools[i]->withheld != NULL;
    expose_single(to, "tools", "Tools that are offered.", registry->enabled_count);
    expose_single(to, "tools_withheld",
                  "Tools that are held back, as when their server has changed them.", withheld);
    expose_census(to, &roll);
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        expose_gauge(to, &gauges[i], &roll, registry->config->metrics.max_tools);
}
