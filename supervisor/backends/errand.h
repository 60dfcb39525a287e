/* errand.h: a run whose arguments and result the supervisor holds whole, as opaque bytes: a hook, a
 * dry run, or a call that had to wait for one. A zeroed errand is ready, and may be used again. */
#pragma once
#include "supervisor/backends/run.h"

struct errand;
typedef void errand_done(struct errand *errand, const struct outcome *outcome);

struct errand {
    struct run run;
    struct buffer result;
    /* Needed under OPEN_WANTS_EVENTS. */
    void (*on_event)(struct errand *errand, struct slice event);

    struct slice input;
    struct outflow outflow;
    struct inflow inflow;
    errand_done *done;
};

/* `input` is borrowed until `done`, which may run before this returns. */
void errand_start(struct errand *errand, struct run_order order, struct slice input,
                  errand_done *done);
/* Kills it, if it has not ended. `done` does not follow. */
void drop_errand(struct errand *errand);
