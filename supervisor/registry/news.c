#include "supervisor/registry/news.h"

#include "supervisor/log.h"

#define MOST_LINES 200

static struct strings concerns_of(const struct registry *registry, struct arena *arena) {
    struct strings concerns = { 0 };
    for (size_t i = 0; i < registry->findings.count; i++) {
        scoped(buffer) struct buffer text = { 0 };
        fault_describe(&registry->findings.items[i], &text);
        strings_add(&concerns, arena, arena_copy(arena, buffer_slice(&text)));
    }
    for (size_t i = 0; i < registry->count; i++) {
        const struct tool *tool = registry->tools[i];
        if (tool->declared->skill && tool->cure)
            strings_add(&concerns, arena,
                        arena_format(arena, "'%s' is withheld: %s; %s", tool->declared->name,
                                     tool->withheld, tool->cure));
        else if (tool->server && tool->withheld)
            strings_add(&concerns, arena,
                        arena_format(arena, "'%s' of the server '%s' is withheld: %s; %s",
                                     tool->declared->name, tool->declared->label, tool->withheld,
                                     tool->cure));
    }
    for (size_t i = 0; i < registry->server_count; i++) {
        const char *name = registry->servers[i].declared->base.label;
        if (registry_withholds_instructions(registry, &registry->servers[i]))
            strings_add(&concerns, arena,
                        arena_format(arena,
                                     "the instructions of '%s' have changed, and are withheld; "
                                     "see `toolgate tool diff %s`",
                                     name, name));
    }
    return concerns;
}

void news_log(const struct registry *before, const struct registry *after) {
    scoped(arena) struct arena arena = { 0 };
    scoped(map) struct map said = { 0 };
    struct strings old = before ? concerns_of(before, &arena) : (struct strings){ 0 };
    for (size_t i = 0; i < old.count; i++)
        map_put(&said, slice_of(old.items[i]), &old);
    struct strings now = concerns_of(after, &arena);
    size_t count = 0;
    for (size_t i = 0; i < now.count; i++)
        if (!map_get(&said, slice_of(now.items[i])) && ++count <= MOST_LINES)
            log_say(LEVEL_WARN, "%s", now.items[i]);
    if (count > MOST_LINES)
        log_say(LEVEL_WARN, "%zu more are withheld; `toolgate status --json` has them all",
                count - MOST_LINES);
}
