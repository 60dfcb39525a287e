#include "supervisor/approvals/grants.h"

#include "common/json/write.h"
#include "supervisor/approvals/upkeep.h"
#include "supervisor/calls/record.h"
#include "supervisor/clock.h"
#include "supervisor/store/columns.h"

#include <stdlib.h>

#define C(member) COLUMN(struct grant, member)
static const struct column columns[] = {
    C(bound.caller_id), C(bound.tool), C(bound.definition), C(bound.askers), C(caller),
    C(granted_by),      C(revoked_by), C(approvers),        C(expires_ms),   { 0 },
};

static TAILQ_HEAD(, grant) grants = TAILQ_HEAD_INITIALIZER(grants);

struct grant *grants_next(const struct grant *after) {
    return after ? TAILQ_NEXT(after, link) : TAILQ_FIRST(&grants);
}

bool grant_is_in_force(const struct grant *grant) {
    return !grant->revoked_by[0] && grant->expires_ms > clock_unix_ms();
}

const struct grant *grant_covering(const struct binding *bound) {
    const struct grant *grant;
    TAILQ_FOREACH(grant, &grants, link)
        if (grant_is_in_force(grant) && !strcmp(grant->bound.caller_id, bound->caller_id) &&
            !strcmp(grant->bound.tool, bound->tool) &&
            !strcmp(grant->bound.definition, bound->definition) &&
            (!bound->askers[0] || !strcmp(grant->bound.askers, bound->askers)))
            break;
    return grant;
}

struct grant *grant_find(const char *id) {
    struct grant *grant;
    TAILQ_FOREACH(grant, &grants, link)
        if (strcmp(grant->id, id) == 0)
            break;
    return grant;
}

static struct row_write *store(const char *step, const struct grant *grant, row_written *done,
                               void *owner) {
    scoped(buffer) struct buffer members = { 0 };
    put_text(&members, "caller", grant->caller);
    put_text(&members, "method", step);
    put_text(&members, "tool_name", grant->bound.tool);
    put_text(&members, "status", "success");
    put_text(&members, "approval_id", grant->id);
    put_text(&members, "decided_by", grant->revoked_by[0] ? grant->revoked_by : grant->granted_by);
    put_time(&members, "expires_at", grant->expires_ms);
    record_step(LEVEL_INFO, "grant", buffer_slice(&members), NULL);

    scoped(buffer) struct buffer body = { 0 };
    columns_write(columns, grant, &body);
    return rows_write(&(struct row){ GRANT_ROW_KIND, grant->id, grant->revision + 1,
                                     .body = buffer_slice(&body) },
                      done, owner);
}

struct row_write *grant_give(const struct approval *approval, const char *by, uint64_t for_ms,
                             row_written *done, void *owner) {
    return store("grant.given",
                 &(struct grant){ .id = approval->id,
                                  .bound = approval->facts.bound,
                                  .caller = approval->facts.caller,
                                  .granted_by = by,
                                  .revoked_by = "",
                                  .approvers = approval->facts.approvers,
                                  .expires_ms = clock_unix_ms() + for_ms },
                 done, owner);
}

struct row_write *grant_revoke(struct grant *grant, const char *by, row_written *done,
                               void *owner) {
    struct grant revoked = *grant;
    revoked.revoked_by = by;
    return store("grant.revoked", &revoked, done, owner);
}

/* A revoked one stays until it would have lapsed, so that the store cannot offer it again. */
void grants_remove_lapsed(void) {
    struct grant *grant;
    TAILQ_FOREACH(grant, &grants, link) {
        if (grant->is_going || grant->expires_ms > clock_unix_ms())
            continue;
        grant->is_going = true;
        rows_write(&(struct row){ GRANT_ROW_KIND, grant->id, .revision = grant->revision + 1 },
                   NULL, NULL);
    }
}

void grants_on_row(const struct row *row, bool is_authentic) {
    struct grant *grant = grant_find(row->id);
    if (!is_authentic || (grant && row->revision <= grant->revision))
        return;
    if (grant) {
        TAILQ_REMOVE(&grants, grant, link);
        drop_arena(&grant->arena);
        free(grant);
    }
    if (row->body.size == 0)
        return;
    grant = allocate(sizeof *grant);
    grant->id = arena_copy(&grant->arena, slice_of(row->id));
    grant->revision = row->revision;
    columns_read(columns, row->body, grant, &grant->arena);
    TAILQ_INSERT_TAIL(&grants, grant, link);
    upkeep_soon();
}
