/* registry.h: one generation of what this gateway offers, with the settings that it was loaded
 * under. A reload builds another and swaps it in; a call keeps the one that admitted it. */
#pragma once
#include "common/map.h"
#include "sandbox/plan/plan.h"
#include "supervisor/backends/lane.h"
#include "supervisor/crypto.h"
#include "supervisor/registry/server_declaration.h"

#define TOOL_SOURCE "local"

struct tool {
    const struct declaration *declared;
    const char *alias;           /* as MCP clients and models see its name */
    const char *tags;            /* each with a line end */
    struct slice secrets;        /* each with a NUL */
    struct digest digest;        /* of the definition that was announced */
    struct digest identity;      /* of all that decides what it does; approvals are bound to it */
    struct tool *hook, *preview; /* its aides, or NULL */
    uint32_t uid;
    struct lane *lane;
    /* How its backend knows it. A generation's definitions never change. */
    uint64_t generation, index;

    /* Of an MCP server's tool. */
    struct offered_server *server;
    const char *upstream_name;
    uint64_t declared_to; /* which start of that server's worker has been sent its definition */

    /* These follow the host's files, and so are all that ever changes. One of them is NULL. */
    struct plan *plan;
    char *problem;
};

struct offered_server {
    const struct server_declaration *declared;
    struct server *process;
    /* Stands for the server itself: the lane that all its calls share, its secrets, and over stdio
     * its uid and plan. No caller can name it. */
    struct tool *self;
    uint64_t features; /* that it was last seen to have, and that the operator offers */
    const char *instructions;
};

struct registry {
    unsigned references;
    uint64_t generation;
    uint64_t loaded_ms;
    struct config *config;
    struct declarations *declarations;
    struct faults warnings;
    struct strings files_read;

    struct tool *tools; /* sorted by name; then the aides, which no caller can name */
    size_t count, enabled_count, count_with_aides;
    struct tool *notify;
    struct offered_server *servers; /* those that are enabled, by name */
    size_t server_count;
    struct map by_name; /* and by alias */
    struct surroundings surroundings;
    struct arena arena;
};

/* Takes `config` and `warnings` over, and reads all that the former points to. Never NULL, but it
 * must not serve if there are faults, or before exec has compiled it. It has one reference. */
MUST_USE struct registry *registry_load(struct config *config, struct faults *warnings,
                                        struct faults *faults);
struct registry *registry_hold(struct registry *registry);
void drop_registry(struct registry **pointer);

/* Takes the reference over. New calls are admitted under it from now on. */
void registry_serve(struct registry *registry);
struct registry *registry_current(void); /* NULL before the first */

/* By name or alias; NULL if there is none. */
struct tool *registry_find(const struct registry *registry, const char *name);

/* The plan as the host's files now stand, borrowed. NULL leaves the reason in `tool->problem`. */
struct plan *tool_plan(struct tool *tool, const struct registry *registry);
/* "ready", "offline" or "disabled" */
const char *tool_status(const struct tool *tool);
