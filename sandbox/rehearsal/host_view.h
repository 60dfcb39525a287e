/* host_view.h: a sandbox that has the host's files, though never the gateway's secrets. Runs in the
 * supervisor. */
#pragma once
#include "sandbox/plan/plan.h"

enum host_use {
    /* For our own advisor, which only asks what exists. Nothing can be written. */
    HOST_TO_LOOK_AT,
    /* For a tool whose needs are to be learnt. Declarations and places with keys are hidden too,
     * and every folder has an overlay in memory, so that no write, socket or FIFO reaches the host.
     */
    HOST_TO_TRY_ON,
};

/* A plan for one lease, derived from `base`, whose own paths it keeps. */
MUST_USE struct plan *host_view_plan(struct plan *base, const struct surroundings *around,
                                     enum host_use use, struct error *err);
