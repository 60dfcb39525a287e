/* run.h: one trip to a backend's worker, which checks the arguments and shapes the result. The
 * supervisor gives it a turn and a deadline, and believes only what the worker can know. */
#pragma once
#include "supervisor/advice/evidence.h"
#include "supervisor/calls/call.h"
#include "supervisor/registry/registry.h"
#include "supervisor/skills/driver.h"

/* For a worker to check arguments, or to shape and send a result. */
#define WORKER_PATIENCE_MS 30000
#define MAX_OPEN_QUESTIONS 64 /* of one backend, to one caller */

/* All of it is borrowed until the run ends. */
struct run_order {
    struct tool *tool; /* for any kind but CALL_TOOL, a server's `self` */
    struct registry *registry;
    const char *session;
    unsigned flags;
    size_t size; /* of the arguments */
    uint64_t max_result_bytes;
    /* The tool whose result this is, for its caller; or NULL, and none is processed or kept. */
    const char *called;
    bool awaits_approval;      /* before the caller gets that result */
    const char *masked_fields; /* in place of the tool's; or NULL */
    bool only_prepares;
    struct trace *trace;     /* takes the worker's copies; or NULL */
    struct ruling *ruling;   /* must still stand when its turn comes; or NULL */
    const char *rehearsal;   /* the folder for a dry run, or NULL */
    struct evidence *lesson; /* while a policy is learnt: the plan to lease, and what it refuses */

    struct meter *meter; /* of a model's call; or NULL */

    double deadline; /* of a retry, on the steady clock; otherwise 0 */
    bool is_repeat;  /* this call has met a fault of this backend already */
    bool is_claimed; /* an approval is spent on it, so no breaker or probe turns it away */

    /* For explaining a failure, and for the records of its connections. */
    char req_id[sizeof((struct call *)0)->req_id];
    double opened;
    bool is_test;

    struct trace_context onward;
    const char *trace_state; /* the caller's own text, so a guarded run never looks at it */

    /* For a server, as in struct message_start. */
    struct caller *caller;
    enum call_kind kind;
    struct slice context;
    bool only_claims, is_guarded, wants_mcp_result, is_replay;
};

struct run;

struct run_handlers {
    /* The worker's MSG_DATA, MSG_CREDIT, MSG_EVENT or MSG_ASK. False if that broke the protocol. */
    bool (*on_message)(struct run *run, const struct message *message, struct error *err);
    /* The run has stopped, and may be freed. */
    void (*on_end)(struct run *run, const struct outcome *outcome);
};

enum run_stage {
    RUN_IDLE,
    RUN_PREPARING,
    RUN_AWAITING_WORKER,
    RUN_QUEUED,
    RUN_BUILDING,
    RUN_RUNNING, /* from here on it may have taken effect */
    RUN_SHAPING
};

struct run {
    struct run_order order;
    const struct run_handlers *handlers;
    struct backend *backend;
    uint64_t id;
    enum run_stage stage;
    struct turn turn;
    ev_timer deadline;
    bool is_asking;
    struct {
        bool was_cut;
        int file; /* then: all of the result, or -1 */
        size_t size;
    } whole;

    double started;               /* if it tells of its backend's health; otherwise 0 */
    enum attempt_showing showing; /* once it has ended */
    bool is_our_failure;          /* however it ends, its backend is not to blame */
    bool has_crashed;
    bool is_streaming; /* its first output has been timed, and its end is still to be judged */

    /* Of a command. */
    struct lease *lease;
    struct evidence evidence;
    bool exited_well;
    struct driver_pass pass;

    /* Of a dry run. */
    uint64_t began_ns;
    char overlay_refusal[512];
};

/* Whether a result of `tool` that is too long is cut for a caller on that entry. */
bool run_cuts_results(const struct tool *tool, enum entry entry);
/* The order that carries out `call` as it was made. */
struct run_order run_order_for(struct call *call);
MUST_USE bool run_is_enabled(const struct tool *tool, struct error *err);
/* False says why a run would be refused now. `caller` may be NULL. */
MUST_USE bool run_can_start(const struct tool *tool, const struct caller *caller,
                            struct error *err);
/* False if it has ended already, in which case on_end has been called. */
bool run_start(struct run *run, const struct run_order *order, const struct run_handlers *handlers);
/* Passes MSG_DATA, MSG_CREDIT or MSG_REPLY on to the worker of a run that has not ended. */
void run_send(struct run *run, const struct message *message);
/* Kills it, if it has not ended. No handler follows. */
void run_stop(struct run *run);
/* The same, but on_end follows at once. Yields false. */
PRINTF(3, 4) bool run_fail(struct run *run, enum error_code code, const char *format, ...);
