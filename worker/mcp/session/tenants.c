/* The part of upstream.h that keeps a session's tenants. */
#include "worker/mcp/session/upstream.h"

static bool is_ready(const struct upstream *upstream) {
    return upstream->state == UPSTREAM_OPEN && !upstream->holds;
}

void upstream_admit(struct upstream *upstream, struct tenant *tenant) {
    upstream->is_brief = false;
    snprintf(upstream->holder, sizeof upstream->holder, "%s", tenant->holder ?: "");
    tenant->upstream = upstream;
    tenant->tenancy = TENANT_WAITING;
    TAILQ_INSERT_TAIL(&upstream->tenants[TENANT_WAITING], tenant, link);
    if (is_ready(upstream))
        tenant->on_ready(tenant);
}

void upstream_settle(struct tenant *tenant, enum tenancy tenancy) {
    TAILQ_REMOVE(&tenant->upstream->tenants[tenant->tenancy], tenant, link);
    tenant->tenancy = tenancy;
    TAILQ_INSERT_TAIL(&tenant->upstream->tenants[tenancy], tenant, link);
}

void upstream_leave(struct tenant *tenant) {
    struct upstream *upstream = take(tenant->upstream);
    if (!upstream)
        return;
    TAILQ_REMOVE(&upstream->tenants[tenant->tenancy], tenant, link);
    upstream->used_at = ev_now(EV_DEFAULT);
    if (upstream->state == UPSTREAM_RETIRED)
        timer_restart(&upstream->idleness, 0);
}

void upstream_evict(struct upstream *upstream, enum tenancy tenancy, const struct error *why,
                    bool may_return) {
    for (struct tenant *tenant; (tenant = TAILQ_FIRST(&upstream->tenants[tenancy]));) {
        upstream_leave(tenant);
        tenant->on_evicted(tenant, why, may_return);
    }
}

struct behalf upstream_behalf(const struct upstream *upstream) {
    if (!upstream->name[0])
        return (struct behalf){ .may_repeat = true };
    for (size_t i = 0; i < TENANCY_COUNT; i++) {
        const struct tenant *tenant = TAILQ_FIRST(&upstream->tenants[i]);
        if (tenant)
            return (struct behalf){ tenant->holder, tenant->call, true };
    }
    return (struct behalf){ upstream->holder, 0, true };
}

bool upstream_has_tenants(const struct upstream *upstream) {
    for (size_t i = 0; i < TENANCY_COUNT; i++)
        if (!TAILQ_EMPTY(&upstream->tenants[i]))
            return true;
    return false;
}

void upstream_release(struct upstream *upstream, unsigned hold) {
    upstream->holds &= ~hold;
    for (struct tenant *tenant;
         is_ready(upstream) && (tenant = TAILQ_FIRST(&upstream->tenants[TENANT_WAITING]));)
        tenant->on_ready(tenant);
}
