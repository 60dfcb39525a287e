/* resolver.h: the host's own look-ups, on threads, so that a slow one holds up no connection. */
#pragma once
#include "sandbox/network/rule.h"

#define MAX_RESOLVED 16

struct resolved {
    struct address addresses[MAX_RESOLVED]; /* the best first */
    size_t count;
    const char *failure; /* why there is none */
};

struct lookup;

void resolver_prepare(void);
/* `done` runs from the loop, and the look-up is then over. */
struct lookup *lookup_start(const char *name,
                            void (*done)(void *owner, const struct resolved *found), void *owner);
void lookup_abandon(struct lookup *lookup); /* accepts NULL */
