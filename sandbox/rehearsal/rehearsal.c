#include "sandbox/rehearsal/rehearsal.h"

#include "sandbox/rehearsal/place.h"
#include "sandbox/rehearsal/steps.h"

static struct plan *copy_without_mounts(const struct plan *plan) {
    struct plan *copy = allocate(sizeof *copy);
    *copy = *plan;
    copy->references = 1;
    copy->arena = (struct arena){ 0 };
    copy->mounts = NULL;
    copy->mount_count = 0;
    copy->sources = NULL;
    copy->rehearsed = plan_hold((struct plan *)plan);
    return copy;
}

struct plan *rehearsal_prepare(const struct plan *plan, const char *folder, struct error *err) {
    scoped(plan) struct plan *rehearsal = copy_without_mounts(plan);
    rehearsal->layers = arena_format(&rehearsal->arena, "%s/work/layers", folder);
    bool is_ready = rehearsal_cover_mounts(rehearsal, err) &&
                    places_write(rehearsal, folder, err) &&
                    rehearsal_make_layers(rehearsal, folder, err);
    return is_ready ? take(rehearsal) : NULL;
}
