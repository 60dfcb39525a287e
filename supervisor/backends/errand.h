/* errand.h: a run whose arguments and result the supervisor holds whole, as opaque bytes: a hook, a
 * dry run, or a call that had to wait for one. A zeroed errand is ready, and may be used again. */
#pragma once
#include "supervisor/backends/run.h"

struct errand;
typedef void errand_done(struct errand *errand, const struct outcome *outcome);

struct errand {
    struct run run;
    struct buffer result;

    struct call *audience;
    struct slice input;
    struct outflow outflow;
    struct inflow inflow;
    size_t held_bytes;
    errand_done *done;
    struct processing *processing; /* or NULL */
};

/* `input` is borrowed until `done`, which may run before this returns. */
void errand_start(struct errand *errand, struct run_order order, struct slice input,
                  errand_done *done);
/* Kills it, if it has not ended. `done` does not follow. */
void drop_errand(struct errand *errand);

/* Before errand_start: its events and questions go to `call`, whose service passes each MSG_REPLY
 * to errand_reply, and calls errand_leave when it stops. */
void errand_attend(struct errand *errand, struct call *call);
void errand_reply(struct call *call, const struct message *reply);
/* The errand goes on alone, unless it waits for a reply. */
void errand_leave(struct call *call);
