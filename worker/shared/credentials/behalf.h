/* behalf.h: for whom a request is made. Zeroed, for the gateway itself: to list or to probe. */
#pragma once
#include "common/ipc/message.h"

struct behalf {
    const char *holder; /* as in struct message_start */
    uint64_t call;      /* a running one of that holder; with 0, no token can be fetched for it */
    bool may_repeat;    /* the request, with a new token, after a 401 */
};

/* Borrows from `start`. */
static inline struct behalf behalf_of_call(uint64_t id, const struct message_start *start) {
    return (struct behalf){ start->holder, id, start->is_repeatable };
}
