/* attempt.h: one stage worker, from its start until it has been reaped. */
#pragma once
#include "common/arena.h"
#include "common/ipc/channel.h"
#include "supervisor/stage/job.h"

#include <ev.h>

struct stage_attempt {
    /* Without `has_reported`, only the report's failure is set, and says what happened. */
    struct stage_report report;
    bool has_reported;

    void (*on_end)(struct stage_attempt *attempt);
    struct arena arena;
    enum stage_action action;
    pid_t pid;
    struct channel *channel;
    struct relay *errors;
    ev_child exit;
    ev_timer deadline;
};

/* `on_end` runs once, from the loop, when the worker is gone or could not be started. */
void stage_attempt_start(struct stage_attempt *attempt, const struct stage_order *order,
                         void (*on_end)(struct stage_attempt *attempt));
/* After `on_end`. */
void drop_stage_attempt(struct stage_attempt *attempt);
