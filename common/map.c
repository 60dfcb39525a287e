#include "common/map.h"

#include <stdlib.h>

struct map_slot {
    struct slice key;
    void *value; /* NULL in a free slot */
    size_t hash;
};

static size_t hash_of(struct slice key) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < key.size; i++)
        hash = (hash ^ (unsigned char)key.data[i]) * 0x100000001b3;
    return (size_t)(hash ^ (hash >> 32));
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_slot *slot_for(const struct map *map, struct slice key, size_t hash) {
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value || (slot->hash == hash && slice_equal(slot->key, key)))
            return slot;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->slots = allocate(map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *slot_for(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *map_get(const struct map *map, struct slice key) {
    return map->count ? slot_for(map, key, hash_of(key))->value : NULL;
}

void map_put(struct map *map, struct slice key, void *value) {
    if (map->count * 2 >= map->capacity)
        grow(map);
    size_t hash = hash_of(key);
    struct map_slot *slot = slot_for(map, key, hash);
    map->count += !slot->value;
    *slot = (struct map_slot){ key, value, hash };
}

void map_remove(struct map *map, struct slice key) {
    struct map_slot *slot = map->count ? slot_for(map, key, hash_of(key)) : NULL;
    if (!slot || !slot->value)
        return;
    /* Later keys move back into the gap, so that no search stops short of them. */
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(slot - map->slots);
    for (size_t i = (gap + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - map->slots[i].hash) & mask) >= ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    }
    map->slots[gap].value = NULL;
    map->count--;
}

void *map_next(const struct map *map, size_t *position) {
    while (*position < map->capacity) {
        void *value = map->slots[(*position)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void drop_map(struct map *map) {
    free(map->slots);
    *map = (struct map){ 0 };
}
