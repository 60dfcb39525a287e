#include "worker/openapi/document/definitions.h"

#include "worker/openapi/document/prose.h"
#include "worker/openapi/document/translate.h"

#define LONGEST_NAME 120

static struct definition *find(struct definitions *definitions, const struct node *schema,
                               enum variant variant) {
    struct definition wanted = { .key = { schema, variant } };
    struct definition *definition = map_get(&definitions->by_key, MAP_KEY(wanted.key));
    if (!definition) {
        definition = arena_allocate(definitions->arena, sizeof *definition);
        *definition = wanted;
        map_put(&definitions->by_key, MAP_KEY(definition->key), definition);
    }
    return definition;
}

static void christen(struct definitions *definitions, struct definition *definition,
                     struct slice reference) {
    const char *slash = memrchr(reference.data, '/', reference.size);
    struct slice last = slice_after(reference, slash ? (size_t)(slash - reference.data) : 0);
    scoped(buffer) struct buffer name = { 0 };
    prose_add_identifier(&name, slice_head(last, LONGEST_NAME), "._-");
    buffer_format(&name, "%s%s%s%s", name.size ? "" : "schema",
                  definition->key.variant & VARIANT_BASE ? "_base" : "",
                  definition->key.variant & VARIANT_MULTIPART ? "_form" : "",
                  definition->key.variant & VARIANT_OPEN ? "_open" : "");
    /* Its line is likelier to tell it from a namesake than a count from 2 would be. */
    size_t stem = name.size, number = definition->key.schema->line;
    while (map_get(&definitions->by_name, buffer_slice(&name))) {
        name.size = stem;
        buffer_format(&name, "_%zu", number);
        number += definitions->by_name.count;
    }
    definition->name = arena_copy(definitions->arena, buffer_slice(&name));
    map_put(&definitions->by_name, slice_of(definition->name), definition);
}

const char *definitions_refer(struct definitions *definitions, struct definition *user,
                              const struct node *schema, enum variant variant, struct slice text) {
    struct definition *used = find(definitions, schema, variant);
    if (!used->name)
        christen(definitions, used, text);
    if (!user->is_written)
        *ARENA_PUSH(definitions->arena, user->uses, user->use_count) = used;
    return used->name;
}

static bool make_written(struct definitions *definitions, struct definition *definition,
                         struct error *err) {
    if (!definition->is_written && !translate(definitions, definition, err))
        definition->fault =
            memcpy(arena_allocate(definitions->arena, sizeof *err), err, sizeof *err);
    definition->is_written = true;
    if (definition->fault)
        *err = *definition->fault;
    return !definition->fault;
}

struct definition *definitions_need(struct definitions *definitions, const struct node *schema,
                                    enum variant variant, struct error *err) {
    struct definition *root = find(definitions, schema, variant);
    if (root->is_sound)
        return root;
    if (!make_written(definitions, root, err))
        return NULL;
    scoped(closure) struct closure closure = { 0 };
    closure_add_uses(&closure, root);
    for (size_t i = 0; i < closure.count; i++) {
        struct definition *used = closure.items[i];
        if (used->is_sound)
            continue;
        if (!make_written(definitions, used, err))
            return NULL;
        source_spend(definitions->source, used->use_count);
        closure_add_uses(&closure, used);
    }
    for (size_t i = 0; i < closure.count; i++)
        closure.items[i]->is_sound = true;
    root->is_sound = true;
    return root;
}

void drop_definitions(struct definitions *definitions) {
    drop_map(&definitions->by_key);
    drop_map(&definitions->by_name);
}

void closure_add_uses(struct closure *closure, const struct definition *user) {
    for (size_t i = 0; i < user->use_count; i++) {
        if (map_get(&closure->known, MAP_KEY(user->uses[i])))
            continue;
        map_put(&closure->known, MAP_KEY(user->uses[i]), user->uses[i]);
        *ARENA_PUSH(&closure->arena, closure->items, closure->count) = user->uses[i];
    }
}

void drop_closure(struct closure *closure) {
    drop_map(&closure->known);
    drop_arena(&closure->arena);
}
