/* map.h: a hash table from bytes to pointers. A zeroed map is empty. Keys are borrowed, and
 * usually lie inside their values. The hash is not keyed: do not let a client choose keys. */
#pragma once
#include "common/slice.h"

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

/* The bytes of a number or a digest, as a key. */
#define MAP_KEY(object) ((struct slice){ (const char *)&(object), sizeof(object) })

void *map_get(const struct map *map, struct slice key); /* NULL when absent */
void map_put(struct map *map, struct slice key, void *value);
void map_remove(struct map *map, struct slice key);
/* Each value in turn, from a `position` of 0, then NULL. The map must not change meanwhile. */
void *map_next(const struct map *map, size_t *position);
void drop_map(struct map *map);
