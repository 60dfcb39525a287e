#include "sandbox/plan/sources.h"

#include "common/map.h"

#include <stdlib.h>

#define SLOW_LOOK_NS 1000000000

struct source {
    const char *path;
    enum watch watch;
    struct stamp stamp;
};

struct plan_sources {
    struct arena arena;
    struct map by_path;
    struct guards **guards;
    size_t guards_count;
    uint64_t slow_look_ns;
    bool is_stale;
};

struct plan_sources *sources_new(void) {
    struct plan_sources *sources = allocate(sizeof *sources);
    sources->slow_look_ns = stamp_now_ns();
    return sources;
}

struct stamp sources_watch(struct plan_sources *sources, const char *path, enum watch watch) {
    if (watch == WATCH_NOTHING)
        return stamp_of(path);
    struct source *source = map_get(&sources->by_path, slice_of(path));
    if (!source) {
        source = arena_allocate(&sources->arena, sizeof *source);
        source->path = arena_copy(&sources->arena, slice_of(path));
        source->stamp = stamp_of(path);
        map_put(&sources->by_path, slice_of(source->path), source);
    }
    source->watch = MAX(source->watch, watch);
    return source->stamp;
}

void sources_keep_guards(struct plan_sources *sources, struct guards *guards) {
    *ARENA_PUSH(&sources->arena, sources->guards, sources->guards_count) = guards;
}

static bool source_is_current(const struct source *source) {
    struct stamp now = stamp_of(source->path);
    return source->watch == WATCH_CONTENTS ? stamp_is_unchanged(&source->stamp, &now)
                                           : stamp_is_same_file(&source->stamp, &now);
}

/* Unsigned arithmetic makes a clock that was set back look like a long wait. */
static enum watch least_watch_due(struct plan_sources *sources) {
    uint64_t now = stamp_now_ns();
    if (now - sources->slow_look_ns < SLOW_LOOK_NS)
        return WATCH_IDENTITY;
    sources->slow_look_ns = now;
    return WATCH_SLOWLY;
}

static bool look_again(struct plan_sources *sources) {
    enum watch due = least_watch_due(sources);
    size_t position = 0;
    for (const struct source *source; (source = map_next(&sources->by_path, &position));)
        if (source->watch >= due && !source_is_current(source))
            return false;
    for (size_t i = 0; i < sources->guards_count; i++)
        if (!guards_are_current(sources->guards[i]))
            return false;
    return true;
}

bool sources_are_current(struct plan_sources *sources) {
    sources->is_stale = sources->is_stale || !look_again(sources);
    return !sources->is_stale;
}

void drop_sources(struct plan_sources **sources) {
    if (!*sources)
        return;
    for (size_t i = 0; i < (*sources)->guards_count; i++)
        drop_guards(&(*sources)->guards[i]);
    drop_map(&(*sources)->by_path);
    drop_arena(&(*sources)->arena);
    free(take(*sources));
}
