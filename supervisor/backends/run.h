/* run.h: one run of a local command. Exec checks the arguments and shapes the result; this gives it
 * a turn, a sandbox and a deadline, and believes only the sandbox about how it ended. */
#pragma once
#include "supervisor/calls/call.h"
#include "supervisor/registry/registry.h"

/* All of it is borrowed until the run ends. */
struct run_order {
    struct tool *tool;
    struct registry *registry;
    const char *session;
    unsigned flags;
    size_t size; /* of the arguments */
    uint64_t max_result_bytes;
    bool only_prepares;
    const char *rehearsal; /* the folder for a dry run, or NULL */
};

struct run;

struct run_handlers {
    /* MSG_DATA, MSG_CREDIT, MSG_EVENT or MSG_ASK from exec. False if that broke the protocol. */
    bool (*on_message)(struct run *run, const struct message *message, struct error *err);
    /* The run has stopped, and may be freed. */
    void (*on_end)(struct run *run, const struct outcome *outcome);
};

enum run_stage {
    RUN_IDLE,
    RUN_PREPARING,
    RUN_QUEUED,
    RUN_BUILDING,
    RUN_RUNNING,
    RUN_SHAPING
};

struct run {
    struct run_order order;
    const struct run_handlers *handlers;
    uint64_t id;
    enum run_stage stage;
    struct turn turn;
    struct lease *lease;
    ev_timer deadline;
    bool exited_well;

    /* Of a dry run. */
    uint64_t began_ns;
    char overlay_refusal[512];
};

/* The order that carries out `call` as it was made. */
struct run_order run_order_for(const struct call *call);
/* False says why a run would be refused now. */
MUST_USE bool run_can_start(const struct tool *tool, struct error *err);
/* False if it has ended already, in which case on_end has been called. */
bool run_start(struct run *run, const struct run_order *order, const struct run_handlers *handlers);
/* Kills it, if it has not ended. No handler follows. */
void run_stop(struct run *run);

/* For exec_link.c. */
MUST_USE bool runs_on_exec_message(const struct message *message, struct error *err);
void runs_on_exec_lost(void);
