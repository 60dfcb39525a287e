/* waiting.h: a call that stands at the gate until its token has been checked, or the store has
 * answered. What its entry sends meanwhile is held, within the call's window. */
#pragma once
#include "supervisor/calls/call.h"

#include <sys/queue.h>

struct waiting {
    struct call *call;
    /* Its owner's. `on_end` runs once, whether the call goes on or is given up. */
    TAILQ_ENTRY(waiting) link;
    void (*on_end)(struct waiting *waiting);
    void *owner;
    unsigned source, weight;

    struct message opening;
    struct buffer frames;
    struct outflow window;
    size_t held;
};

/* The result lies in the call's arena. */
struct waiting *waiting_begin(struct call *call, const struct message_open *open);
/* Takes the call to the gate again. It may be gone afterwards. */
void waiting_resume(struct waiting *waiting);

/* For call.c. */
MUST_USE bool waiting_on_message(struct call *call, const struct message *message,
                                 struct error *err);
void waiting_give_up(struct call *call);
