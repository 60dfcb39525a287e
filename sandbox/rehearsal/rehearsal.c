#include "sandbox/rehearsal/rehearsal.h"

#include "sandbox/rehearsal/place.h"
#include "sandbox/rehearsal/steps.h"

struct plan *rehearsal_prepare(const struct plan *plan, const char *folder, struct error *err) {
    scoped(plan) struct plan *rehearsal = plan_derive((struct plan *)plan);
    rehearsal->mounts = NULL;
    rehearsal->mount_count = 0;
    rehearsal->layers = arena_format(&rehearsal->arena, "%s/work/layers", folder);
    bool is_ready = rehearsal_cover_mounts(rehearsal, err) &&
                    places_write(rehearsal, folder, err) &&
                    rehearsal_make_layers(rehearsal, folder, err);
    return is_ready ? take(rehearsal) : NULL;
}
