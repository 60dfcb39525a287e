/* probes.h: asks each backend of the load that serves how it is, without running any tool. */
#pragma once
#include "supervisor/backends/errand.h"

enum finding {
    FOUND_NOTHING, /* we could not ask */
    FOUND_ALIVE,
    FOUND_DOWN
};

struct probe {
    struct tool *tool;         /* a tool_host */
    struct registry *registry; /* held while it asks, and otherwise NULL */
    void *work;                /* the adapter's, until it concludes or is stopped */

    ev_timer timer;
    double due, concluded; /* its next regular turn, and the end of its last */
    bool is_regular, is_queued;
    unsigned rechecks;     /* in a row, while it is offline */
    struct errand *errand; /* of its own `health` command, while that runs */
    TAILQ_ENTRY(probe) link;
};

/* For adapters. `why` is for the operator, and matters only with FOUND_DOWN. */
void probe_conclude(struct probe *probe, enum finding finding, const char *why);
/* Calls are refused until it succeeds, so it must not give way to other work. */
bool probe_is_awaited(const struct probe *probe);

/* Once the gateway serves, and until it drains. */
void probes_set_running(bool running);
/* Another load serves. */
void probes_follow_load(void);
/* Something suggests that its health has changed. */
void probes_hasten(const struct tool *tool);
