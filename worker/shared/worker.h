/* worker.h: what every worker does first and last. A worker logs by writing lines to standard
 * error, which the supervisor puts in the log under the worker's name. */
#pragma once
#include "common/ipc/channel.h"

struct worker_role {
    unsigned rights; /* of confine.h */
    /* Runs before confinement, for what a library must read from the host. May be NULL. */
    void (*prepare)(void);
    /* Gets every message but MSG_PING. False ends the process. */
    bool (*on_message)(struct message *message, struct error *err);
};

/* The channel to the supervisor, once worker_run has begun. */
extern struct channel *supervisor;

/* Confines this process and serves until the supervisor hangs up or the loop is broken. */
int worker_run(const struct worker_role *role, int argc, char **argv);
/* Logs the reason and exits. The supervisor starts another worker, after a pause. */
PRINTF(1, 2) _Noreturn void worker_die(const char *format, ...);
