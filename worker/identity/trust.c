#include "worker/identity/trust.h"

struct trust trust;

static void read_mapping(const char *lines, struct map *map) {
    struct strings names = strings_of_lines(lines, &trust.arena);
    for (size_t i = 0; i + 1 < names.count; i += 2) {
        struct strings *ours = map_get(map, slice_of(names.items[i]));
        if (!ours)
            map_put(map, slice_of(names.items[i]),
                    ours = arena_allocate(&trust.arena, sizeof *ours));
        strings_add(ours, &trust.arena, names.items[i + 1]);
    }
}

static void forget(void) {
    drop_map(&trust.scope_map);
    drop_map(&trust.group_map);
    drop_map(&trust.groups);
    drop_arena(&trust.arena);
    trust = (struct trust){ 0 };
}

void trust_adopt(const struct message *message) {
    forget();
    const struct message_trust *given = &trust.given;
    trust.given = message_keep(message, &trust.arena).trust;
    trust.audiences = strings_of_lines(given->audiences, &trust.arena);
    trust.name_claims = strings_of_lines(given->name_claims, &trust.arena);
    trust.scope_claims = strings_of_lines(given->scope_claims, &trust.arena);
    trust.group_claims = strings_of_lines(given->group_claims, &trust.arena);
    read_mapping(given->scope_map, &trust.scope_map);
    read_mapping(given->group_map, &trust.group_map);
    for (struct slice rest = slice_of(given->groups), name; slice_split(&rest, '\n', &name);)
        map_put(&trust.groups, name, &trust);
}
