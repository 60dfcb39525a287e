/* evidence.h: what is left of a sandbox, to tell later what it refused. Zeroed is none. The
 * supervisor reads nothing of it that the tool chose. */
#pragma once
#include "common/ipc/advice.h"
#include "sandbox/pool/lease.h"

struct evidence {
    struct plan *plan;   /* held; with its testimony, if it is observed */
    struct buffer hosts; /* as in a brief */
    char limit[128];
    double since; /* on the steady clock: hosts that were refused earlier are left out */
};

/* Adds what `lease` knows by now. `ending` is NULL while it lasts. */
void evidence_add(struct evidence *evidence, const struct lease *lease,
                  const struct lease_ending *ending);
void drop_evidence(struct evidence *evidence);
