#include "supervisor/advice/evidence.h"

void evidence_add(struct evidence *evidence, const struct lease *lease,
                  const struct lease_ending *ending) {
    if (ending)
        snprintf(evidence->limit, sizeof evidence->limit, "%s", ending->how.reason ?: "");
    struct network_refusals refused = lease_refusals(lease);
    for (size_t i = 0; i < refused.count && evidence->hosts.size < MiB(1); i++) {
        const struct network_refusal *one = &refused.items[i];
        if (!one->is_failure && one->until >= evidence->since)
            record_write(brief_host_layout,
                         &(struct brief_host){ one->host, one->port, one->reason },
                         &evidence->hosts);
    }
}

void drop_evidence(struct evidence *evidence) {
    drop_plan(&evidence->plan);
    drop_buffer(&evidence->hosts);
    evidence->limit[0] = '\0';
}
