#include "supervisor/results/shelf.h"

#include "common/map.h"
#include "supervisor/crypto.h"

#include <stdlib.h>

#define MAX_KEPT_RESULTS 8192
#define MAX_KEPT_FOR_A_CALLER 256

struct usage {
    size_t count, bytes;
};

struct holder {
    struct principal *principal;
    struct usage usage;
    TAILQ_HEAD(, kept_result) results; /* oldest first, and never empty */
};

static struct map results, holders;
static struct usage total;
static void (*tell_of_removal)(const struct kept_result *result);

static void free_result(struct kept_result *result) {
    struct holder *holder = result->holder;
    ev_timer_stop(EV_DEFAULT, &result->expiry);
    map_remove(&results, slice_of(result->id));
    TAILQ_REMOVE(&holder->results, result, link);
    total = (struct usage){ total.count - 1, total.bytes - result->size };
    holder->usage = (struct usage){ holder->usage.count - 1, holder->usage.bytes - result->size };
    free(result);
    if (holder->usage.count > 0)
        return;
    map_remove(&holders, slice_of(holder->principal->id));
    drop_principal(&holder->principal);
    free(holder);
}

static void remove_result(struct kept_result *result) {
    tell_of_removal(result);
    free_result(result);
}

static void on_expired(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    remove_result(OWNER_OF(timer, struct kept_result, expiry));
}

/* The maker counts with what it is about to add. */
static struct holder *greediest(const struct principal *maker, size_t size, bool by_count) {
    struct holder *most = NULL;
    size_t position = 0, most_held = 0;
    for (struct holder *holder; (holder = map_next(&holders, &position));) {
        bool is_maker = holder->principal == maker;
        size_t held =
            by_count ? holder->usage.count + is_maker : holder->usage.bytes + is_maker * size;
        if (held > most_held) {
            most = holder;
            most_held = held;
        }
    }
    return most;
}

/* NULL once there is room. */
static struct holder *next_to_yield(const struct principal *maker, size_t size,
                                    const struct config *config) {
    struct holder *own = map_get(&holders, slice_of(maker->id));
    if (own && (own->usage.count == MAX_KEPT_FOR_A_CALLER ||
                own->usage.bytes + size > config->results.max_bytes_per_caller))
        return own;
    if (total.count == MAX_KEPT_RESULTS || total.bytes + size > config->results.max_bytes)
        return greediest(maker, size, total.count == MAX_KEPT_RESULTS);
    return NULL;
}

static struct holder *holder_for(struct principal *principal) {
    struct holder *holder = map_get(&holders, slice_of(principal->id));
    if (holder)
        return holder;
    holder = allocate(sizeof *holder);
    *holder = (struct holder){ .principal = principal_hold(principal) };
    TAILQ_INIT(&holder->results);
    map_put(&holders, slice_of(principal->id), holder);
    return holder;
}

struct kept_result *shelf_add(const struct caller *maker, size_t size, const struct config *config,
                              void (*on_removed)(const struct kept_result *result)) {
    tell_of_removal = on_removed;
    for (struct holder *holder; (holder = next_to_yield(maker->principal, size, config));)
        remove_result(TAILQ_FIRST(&holder->results));

    struct holder *holder = holder_for(maker->principal);
    struct kept_result *result = allocate(sizeof *result);
    *result = (struct kept_result){ .size = size, .holder = holder };
    crypto_random_label(result->id, sizeof result->id);
    snprintf(result->session, sizeof result->session, "%s", maker->session);
    ev_init(&result->expiry, on_expired);
    map_put(&results, slice_of(result->id), result);
    TAILQ_INSERT_TAIL(&holder->results, result, link);
    total = (struct usage){ total.count + 1, total.bytes + size };
    holder->usage = (struct usage){ holder->usage.count + 1, holder->usage.bytes + size };
    return result;
}

void shelf_expire_in(struct kept_result *result, uint64_t ms) {
    result->expiry.repeat = (double)ms / 1000;
    ev_timer_again(EV_DEFAULT, &result->expiry);
}

struct kept_result *shelf_find(struct slice id) {
    return map_get(&results, id);
}

bool shelf_is_of(const struct kept_result *result, const struct principal *principal) {
    return result->holder->principal == principal;
}

void shelf_clear(void) {
    while (results.count > 0)
        free_result(map_next(&results, &(size_t){ 0 }));
}
