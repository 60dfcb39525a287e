#include "supervisor/routing/breaker.h"

#define MOST_CALLERS 64
#define WAIT_FOR_TRIAL_S 1.0

struct own_circuit {
    char caller[SESSION_ID_SIZE]; /* "" in a free place */
    struct circuit circuit;
    double last_fault;
    bool is_counted; /* among the common circuit's faults */
};

static struct own_circuit *find(const struct breaker *breaker, const char *caller) {
    for (size_t i = 0; breaker->own && i < MOST_CALLERS; i++)
        if (strcmp(breaker->own[i].caller, caller) == 0)
            return &breaker->own[i];
    return NULL;
}

static struct own_circuit *make_room(struct breaker *breaker, const char *caller) {
    breaker->own = breaker->own ?: allocate(MOST_CALLERS * sizeof *breaker->own);
    struct own_circuit *oldest = breaker->own;
    for (size_t i = 1; i < MOST_CALLERS; i++)
        if (breaker->own[i].last_fault < oldest->last_fault)
            oldest = &breaker->own[i];
    *oldest = (struct own_circuit){ 0 };
    snprintf(oldest->caller, sizeof oldest->caller, "%s", caller);
    return oldest;
}

static double wait_for(const struct circuit *circuit, double now) {
    return circuit->trial ? WAIT_FOR_TRIAL_S : MAX(circuit->open_until - now, 0);
}

double breaker_wait(const struct breaker *breaker, const char *caller, double now) {
    const struct own_circuit *own = find(breaker, caller);
    return MAX(wait_for(&breaker->common, now), own ? wait_for(&own->circuit, now) : 0);
}

static void offer_trial(struct circuit *circuit, const struct breaker_attempt *attempt) {
    if (circuit->open_until > 0 && wait_for(circuit, attempt->now) == 0)
        circuit->trial = attempt->identity;
}

void breaker_begin(struct breaker *breaker, const struct breaker_attempt *attempt) {
    struct own_circuit *own = find(breaker, attempt->caller);
    offer_trial(&breaker->common, attempt);
    if (own)
        offer_trial(&own->circuit, attempt);
}

bool breaker_is_trial(const struct breaker *breaker, const struct breaker_attempt *attempt) {
    const struct own_circuit *own = find(breaker, attempt->caller);
    return breaker->common.trial == attempt->identity ||
           (own && own->circuit.trial == attempt->identity);
}

/* An open circuit heeds only its trial, and not the calls that began before it opened. */
static bool heeds(struct circuit *circuit, const struct breaker_attempt *attempt) {
    bool is_trial = circuit->trial == attempt->identity;
    if (is_trial)
        circuit->trial = NULL;
    return is_trial || circuit->open_until == 0;
}

static void open_for(struct circuit *circuit, const struct breaker_attempt *attempt, double times) {
    circuit->open_until = attempt->now + times * (double)attempt->policy->open_ms / 1000;
}

static void start_count_afresh(struct breaker *breaker) {
    bool is_in_use = false;
    breaker->common = (struct circuit){ 0 };
    for (size_t i = 0; i < MOST_CALLERS; i++) {
        breaker->own[i].is_counted = false;
        is_in_use |= breaker->own[i].caller[0] != '\0';
    }
    if (!is_in_use)
        drop_breaker(breaker);
}

static enum breaker_news on_life(struct breaker *breaker, const struct breaker_attempt *attempt) {
    struct own_circuit *own = find(breaker, attempt->caller);
    bool was_open = false;
    if (own && heeds(&own->circuit, attempt)) {
        was_open = own->circuit.open_until > 0;
        *own = (struct own_circuit){ 0 };
    }
    if (heeds(&breaker->common, attempt)) {
        was_open |= breaker->common.open_until > 0;
        start_count_afresh(breaker);
    }
    return was_open ? BREAKER_CLOSED : BREAKER_UNCHANGED;
}

static enum breaker_news on_fault(struct breaker *breaker, const struct breaker_attempt *attempt) {
    struct own_circuit *own = find(breaker, attempt->caller) ?: make_room(breaker, attempt->caller);
    struct circuit *common = &breaker->common;
    enum breaker_news news = BREAKER_UNCHANGED;
    own->last_fault = attempt->now;
    if (heeds(&own->circuit, attempt) &&
        (++own->circuit.faults >= attempt->policy->failures || own->circuit.open_until > 0)) {
        open_for(&own->circuit, attempt, 1);
        news = BREAKER_OPENED_FOR_CALLER;
    }
    if (!heeds(common, attempt))
        return news;
    common->faults += !own->is_counted;
    own->is_counted = true;
    if (common->faults < MAX(attempt->policy->failures, 2))
        return news;
    /* The next trial goes to another, or one caller could spoil them all. */
    if (common->open_until > 0)
        open_for(&own->circuit, attempt, 2);
    open_for(common, attempt, 1);
    return BREAKER_OPENED_FOR_ALL;
}

enum breaker_news breaker_end(struct breaker *breaker, const struct breaker_attempt *attempt,
                              enum attempt_showing showing) {
    if (showing >= SHOWS_FAULT_UNSENT && attempt->policy->failures > 0)
        return on_fault(breaker, attempt);
    if (!breaker->own)
        return BREAKER_UNCHANGED;
    if (showing == SHOWS_LIFE)
        return on_life(breaker, attempt);
    struct own_circuit *own = find(breaker, attempt->caller);
    heeds(&breaker->common, attempt);
    if (own)
        heeds(&own->circuit, attempt);
    return BREAKER_UNCHANGED;
}

void breaker_hasten_trials(struct breaker *breaker, double now) {
    breaker->common.open_until = MIN(breaker->common.open_until, now);
    for (size_t i = 0; breaker->own && i < MOST_CALLERS; i++)
        breaker->own[i].circuit.open_until = MIN(breaker->own[i].circuit.open_until, now);
}

size_t breaker_callers_shut_out(const struct breaker *breaker) {
    size_t count = 0;
    for (size_t i = 0; breaker->own && i < MOST_CALLERS; i++)
        count += breaker->own[i].circuit.open_until > 0;
    return count;
}

void drop_breaker(struct breaker *breaker) {
    drop_memory(&breaker->own);
    *breaker = (struct breaker){ 0 };
}
