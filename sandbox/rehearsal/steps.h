/* steps.h: the steps of rehearsal_prepare. Their refusals are ERR_TOOL_FAILED, and phrases. */
#pragma once
#include "sandbox/plan/plan.h"

/* Gives `rehearsal` the mounts of the plan that it rehearses, with an overlay for each folder. */
MUST_USE bool rehearsal_cover_mounts(struct plan *rehearsal, struct error *err);
/* Makes work/, which belongs to the tool's ids, and a layer for each MOUNT_OVERLAY. */
MUST_USE bool rehearsal_make_layers(const struct plan *rehearsal, const char *folder,
                                    struct error *err);
