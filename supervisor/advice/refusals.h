/* refusals.h: after a tool has failed, tells its operator what the sandbox refused it. That happens
 * beside the call, which does not wait for it, so its caller can learn nothing of the host by it.
 * Observing costs time, so only tests are observed, and a few calls after each failure. */
#pragma once
#include "supervisor/advice/evidence.h"
#include "supervisor/registry/load.h"

/* `plan` itself, or an observed copy; either way with one more reference. */
struct plan *refusals_choose_plan(const struct tool *tool, struct plan *plan, bool must_observe);

struct failure {
    const struct tool *tool; /* whose sandbox it was: a command, or a server's `self` */
    const struct load *load;
    const struct evidence *evidence;
    const char *tool_name, *req_id; /* the latter is "" outside a call */
    const char *errors;
    double since; /* the steady clock */
    bool is_test;
};
void refusals_explain(const struct failure *failure);

struct refusals_waiter {
    void (*on_known)(struct refusals_waiter *waiter, struct slice json); /* an array */
    struct inquiry *awaited;
};
/* Of a test that has just failed. The handler may run before this returns. */
void refusals_await(const char *req_id, struct refusals_waiter *waiter);
void refusals_abandon(struct refusals_waiter *waiter);

/* Puts `refusals`: [{tool, at, lines}], the latest of each tool since the last reload. */
void refusals_describe(struct buffer *json);
void refusals_close(void);
