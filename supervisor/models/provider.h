/* provider.h: the worker that speaks to one provider, and alone holds its key. It outlives each
 * reload that would tell it the same, and otherwise stops after its last call. */
#pragma once
#include "supervisor/backends/backend.h"
#include "supervisor/models/settings.h"
#include "supervisor/process/child.h"

struct provider {
    unsigned references;
    LIST_ENTRY(provider) link;
    struct arena arena;
    struct message told;
    struct digest identity; /* of that */
    struct child worker;
    struct backend backend;
    bool is_started;
};

extern const struct adapter model_adapter;

/* A reference. It does nothing until it is started. */
struct provider *provider_obtain(const struct provider_declaration *declared);
void provider_start_once(struct provider *provider);
void drop_provider(struct provider **pointer);
/* Why its worker is of no use just now, or NULL. */
const char *provider_trouble(const struct provider *provider);
