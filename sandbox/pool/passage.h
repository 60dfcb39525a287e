/* passage.h: the way out of one leased sandbox. The pool opens and ends passages along with their
 * leases; the supervisor, which has the workers and the audit trail, says how. */
#pragma once
#include "sandbox/plan/plan.h"

struct passage;

/* Any may be NULL. */
struct attribution {
    const char *caller, *session, *req_id;
};

static inline struct attribution attribution_copy(const struct attribution *from,
                                                  struct arena *arena) {
    return (struct attribution){ arena_copy_text(arena, from->caller),
                                 arena_copy_text(arena, from->session),
                                 arena_copy_text(arena, from->req_id) };
}

/* The texts are an egress worker's, about what a tool chose. */
struct network_refusal {
    const char *host;   /* a name or an address */
    unsigned port;      /* 0 if the name was only looked up */
    const char *reason; /* with the line of policy that would allow it, if one would */
    bool is_failure;    /* the policy allows it, but it could not be reached */
    double until; /* on the steady clock: it may have been repeated up to then, but not later */
};

struct network_refusals {
    struct network_refusal *items; /* each once, and at most MAX_EGRESS_EVENTS */
    size_t count;
};

struct egress {
    /* Takes `door` over. `on_over` is called once, from the loop: when the passage has settled
     * after `finish`, or sooner if it is lost. */
    struct passage *(*open)(struct plan *plan, int door, const struct attribution *attribution,
                            void (*on_over)(void *owner), void *owner);
    void (*finish)(struct passage *passage); /* the sandbox has ended */
    struct network_refusals (*refusals)(const struct passage *passage);
    /* Cuts its connections, unless it has been finished. No handler follows. */
    void (*release)(struct passage *passage);
};
