/* load.h: one reading of the operator's files, made ready to serve. Every registry that is derived
 * from it shares it. */
#pragma once
#include "common/map.h"
#include "supervisor/entries/certificates.h"
#include "supervisor/registry/tool.h"

struct load {
    unsigned references;
    uint64_t generation; /* under which exec knows its commands */
    uint64_t loaded_ms;
    struct config *config;
    struct declarations *declarations;
    struct faults warnings;
    struct strings files_read;
    struct certificate certificates[FRONT_COUNT];

    struct tool *commands; /* the local tools, by name; then the aides, which no caller can name */
    size_t tool_count, command_count;
    struct tool *notify;
    struct bound_rule *rules;       /* one for each that is declared */
    struct offered_server *servers; /* those that are enabled, by name */
    size_t server_count;
    struct models *models;
    struct map by_name; /* the local tools, by label */
    struct surroundings surroundings;
    struct arena arena;
};

/* Takes `config` and `warnings` over, and reads all that the former points to. Lanes are carried
 * over from `before`, which may be NULL. Never NULL, but it must not serve if there are faults, or
 * before exec has compiled it. It has one reference. */
MUST_USE struct load *load_read(struct config *config, const struct load *before,
                                struct faults *warnings, struct faults *faults);
struct load *load_hold(struct load *load);
void drop_load(struct load **pointer);

/* By its label; or the first of that name; or NULL. */
struct offered_server *load_find_server(const struct load *load, const char *name);
/* A number that no load or registry has had. */
uint64_t generation_next(void);
