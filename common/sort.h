/* sort.h: puts in order things that a client chose, and finds two that are the same. No choice of
 * them takes more than n log n steps. */
#pragma once
#include "common/slice.h"

struct sort_item {
    uint32_t hash;  /* the first key; the same for things that are the same */
    uint32_t place; /* where the caller finds the thing */
};

struct sort_order {
    /* Asked only about items with one hash. */
    int (*compare)(const void *context, uint32_t place, uint32_t other_place);
    const void *context;
    uint32_t earlier, later; /* after false: the places of two that are the same */
};

/* Quick, and easy to defeat: a collision only costs a call of `compare`. */
uint32_t sort_hash(struct slice bytes);
/* False, leaving `items` in no useful state, as soon as two compare equal. */
bool sort_distinct(struct sort_item *items, size_t count, struct sort_order *order);
