/* child.h: a worker or the launcher, started, watched, and started again when it dies. */
#pragma once
#include "common/ipc/channel.h"

#include <ev.h>

enum child_state {
    CHILD_STOPPED,
    CHILD_STARTING,
    CHILD_RUNNING,
    CHILD_DOWN
};

struct child {
    /* Set by its owner. */
    const char *name;
    const char *program; /* if it is not the name */
    enum role role;
    int resource; /* borrowed; its FD_RESOURCE, or -1 */
    void (*on_up)(struct child *child);
    void (*on_down)(struct child *child); /* whatever it was doing is lost */
    bool (*on_message)(struct child *child, struct message *message,
                       struct error *err); /* false kills it */

    enum child_state state;
    struct channel *channel; /* use it between on_up and on_down */
    pid_t pid;               /* 0 once it has been reaped */
    unsigned restarts;

    bool is_wanted;
    double started;
    unsigned early_deaths, unanswered_pings;
    ev_child exit;
    ev_timer timer; /* pings it, restarts it or ends our patience, as its state demands */
    struct relay *errors;
};

/* `on_change` runs from the loop after any child has come up or been reaped. */
void children_init(uid_t first_uid, void (*on_change)(void));
/* Each child that has ever been started, then NULL. */
struct child *const *children_list(void);
/* The uid of the worker in `role`. Tools' uids begin at first_uid + WORKER_UIDS. */
uid_t children_uid(enum role role);
#define WORKER_UIDS 64

MUST_USE bool child_start(struct child *child, struct error *err);
/* It is expected to exit, and is not started again. */
void child_let_go(struct child *child);
/* The same, but hangs up on it, and kills it if it lingers. */
void child_stop(struct child *child);
const char *child_state_name(const struct child *child);
