/* registry.h: one generation of what this gateway offers: the local tools of a load, and the tools
 * that its servers were last seen to have. When either changes, another is derived and swapped in;
 * a call keeps the one that admitted it. */
#pragma once
#include "supervisor/registry/load.h"

struct registry {
    unsigned references;
    uint64_t generation; /* under which servers' workers know their tools */
    struct load *load;

    /* The load's. */
    struct config *config;
    struct tool *notify;
    struct offered_server *servers;
    size_t server_count;

    struct tool **tools;         /* sorted by name, the withheld ones too */
    size_t count, enabled_count; /* the latter, of those that are offered */
    struct map by_name;          /* and by alias */
    struct arena arena;
};

/* New calls are admitted under a registry of `load` from now on. */
void registry_serve(struct load *load);
struct registry *registry_current(void); /* NULL before the first */
struct registry *registry_hold(struct registry *registry);
void drop_registry(struct registry **pointer);

/* By name or alias; NULL if there is none. It may be disabled or withheld. */
struct tool *registry_find(const struct registry *registry, const char *name);

/* The plan as the host's files now stand, borrowed. NULL leaves the reason in `tool->problem`,
 * unless it is disabled or has no command. */
struct plan *tool_plan(struct tool *tool, const struct registry *registry);
