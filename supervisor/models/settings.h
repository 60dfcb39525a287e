/* settings.h: `providers`, `models` and `budgets` of gateway.yaml, as they were read. */
#pragma once
#include "common/settings/table.h"
#include "supervisor/registry/declaration.h"

struct provider_declaration {
    struct message_provider told; /* to its worker */
    uint64_t max_concurrent_tasks;
    struct breaker_policy circuit_breaker;
    const char *health_path; /* or NULL */
    uint64_t health_timeout_ms;
};

struct model_target {
    const struct provider_declaration *provider;
    const char *model; /* may end in *, for what the alias's own * stood for */
    uint64_t priority;
};

struct alias_declaration {
    const char *name; /* may end in * */
    const struct node *source;
    struct rate_limit rate_limit;
    struct model_target *targets;
    size_t count;
};

enum budget_period {
    PER_DAY,
    PER_MONTH
};

/* A list that is empty leaves nothing out. */
struct budget {
    const char *name;
    uint64_t tokens, reserve;
    enum budget_period per;
    struct strings callers, groups, models;
    bool shared;
};

struct model_settings {
    struct provider_declaration *providers;
    size_t provider_count;
    struct alias_declaration *aliases;
    size_t alias_count;
    struct budget *budgets;
    size_t budget_count;
};

extern const struct setting provider_settings[], alias_settings[], budget_settings[];

/* All of it lies in the arena of `config`, which also gains the files that were read. */
struct model_settings model_settings_read(struct config *config, struct faults *faults,
                                          struct faults *warnings);

/* Printable ASCII without spaces, commas or a *. */
bool model_name_is_valid(struct slice name);

bool glob_may_name_a_model(const struct model_settings *settings, const char *glob);

/* Reports each of `globs`, the `models` of `owner`, that could name none. */
void model_globs_vet(const struct model_settings *settings, struct strings globs,
                     const struct node *owner, struct faults *faults);

/* For settings.c: reads one member of `providers`. */
void provider_read(struct reading *reading, const struct config *config, const char *name,
                   const struct node *source, struct provider_declaration *provider);
