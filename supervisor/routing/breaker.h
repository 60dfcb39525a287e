/* breaker.h: stops calls to a backend that keeps failing them. A caller can often make a tool hang
 * or crash, so each has a circuit of its own, and counts only once towards the one that all share.
 * A zeroed breaker is closed. */
#pragma once
#include "common/settings/config.h"
#include "supervisor/access/principal.h"

/* What an attempt says of its backend. */
enum attempt_showing {
    SHOWS_NOTHING,      /* bad arguments, a cancellation, our own overload */
    SHOWS_LIFE,         /* it answered, if only to say no */
    SHOWS_UNWILLING,    /* it will not serve this call, and another backend may */
    SHOWS_FAULT_UNSENT, /* the request provably never left */
    SHOWS_FAULT,
};

struct circuit {
    uint64_t faults;   /* in a row */
    double open_until; /* 0 while it is closed */
    const void *trial; /* the one attempt that may close it, or NULL */
};

struct breaker {
    struct circuit common;
    struct own_circuit *own; /* NULL while no caller has met a fault */
};

struct breaker_attempt {
    const void *identity;
    const char *caller; /* a tenancy */
    const struct breaker_policy *policy;
    double now;
};

enum breaker_news {
    BREAKER_UNCHANGED,
    BREAKER_OPENED_FOR_CALLER,
    BREAKER_OPENED_FOR_ALL,
    BREAKER_CLOSED
};

/* Seconds until `caller` should try again; 0 if it may now. */
double breaker_wait(const struct breaker *breaker, const char *caller, double now);
/* It becomes the trial of each of its circuits that awaits one. breaker_end must follow. */
void breaker_begin(struct breaker *breaker, const struct breaker_attempt *attempt);
enum breaker_news breaker_end(struct breaker *breaker, const struct breaker_attempt *attempt,
                              enum attempt_showing showing);
bool breaker_is_trial(const struct breaker *breaker, const struct breaker_attempt *attempt);
/* Each open circuit takes its trial from `now` on. */
void breaker_hasten_trials(struct breaker *breaker, double now);
size_t breaker_callers_shut_out(const struct breaker *breaker);
void drop_breaker(struct breaker *breaker); /* leaves it closed */
