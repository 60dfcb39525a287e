/* models.h: the models of one load. Each backend of an alias is a struct tool that no caller can
 * name, so it is chosen, watched, cut off and retried by the code that does that for tools. */
#pragma once
#include "supervisor/models/settings.h"
#include "supervisor/registry/registry.h"

struct call;

struct model_backend {
    struct tool tool;
    struct declaration declared; /* named as its alias; its place is "provider/model" */
    const struct model_target *target;
    struct provider *provider;
    struct backends siblings; /* itself too */
};

struct models {
    struct model_settings settings;
    /* One stands for each provider that is declared, and is probed. It has no target. */
    struct model_backend *hosts;
    struct backends *backends; /* for each alias */
    struct map by_name;        /* to those */
};

/* It lies in the arena of `config`. Lanes are carried over from `before`, which may be NULL. */
struct models *models_read(struct config *config, const struct models *before,
                           struct faults *faults, struct faults *warnings);
void drop_models(struct models **pointer);
/* They serve from now on. Their workers start only once models_open has been called. */
void models_serve(const struct models *models);
void models_open(void);

/* The first backend of the alias with that name, or else of the longest pattern that fits; or NULL.
 */
struct tool *models_find(const struct models *models, const char *name);
/* `err` may be NULL. */
bool caller_may_use_model(const struct caller *caller, const char *name,
                          const struct config *config, struct error *err);

/* For a tool whose declaration says `is_model`. */
static inline struct model_backend *model_backend_of(const struct tool *tool) {
    return OWNER_OF(tool, struct model_backend, tool);
}
