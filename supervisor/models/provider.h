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
    struct lane *lane;   /* for the vitals of the whole provider */
    struct probe *probe; /* that awaits its worker, or NULL */
    bool is_unreachable; /* a call found it so, and nothing has been heard from it since */
};

extern const struct adapter model_adapter;

/* A reference. It does nothing until it is started. */
struct provider *provider_obtain(const struct provider_declaration *declared);
void provider_start_once(struct provider *provider);
void drop_provider(struct provider **pointer);
/* Why it is of no use just now, or NULL. */
const char *provider_trouble(const struct provider *provider);
/* For its adapter. No request is known to be free of charge, so without `health.path` it is asked
 * only once a call has failed to reach it. */
void provider_probe(struct probe *probe);
void provider_stop_probe(struct probe *probe);
