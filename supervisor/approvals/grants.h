/* grants.h: `approve --for`. While one lasts, that caller's requests for that tool, as it is now
 * defined, are approved as they come. They are still previewed, judged by the hook and undoable. */
#pragma once
#include "supervisor/approvals/approval.h"

#define GRANT_ROW_KIND "grant"
#define LONGEST_GRANT_MS (86400000ULL * 30)

struct grant {
    TAILQ_ENTRY(grant) link;
    struct arena arena;
    const char *id; /* that of the approval with which it was given */
    uint64_t revision;
    struct binding bound; /* without the arguments */
    const char *caller, *granted_by, *revoked_by;
    struct strings approvers;
    uint64_t expires_ms;
    bool is_going;
};

/* Oldest first, and those that have lapsed too. */
struct grant *grants_next(const struct grant *after);
bool grant_is_in_force(const struct grant *grant);
const struct grant *grant_covering(const struct binding *bound);
struct grant *grant_find(const char *id);

struct row_write *grant_give(const struct approval *approval, const char *by, uint64_t for_ms,
                             row_written *done, void *owner);
struct row_write *grant_revoke(struct grant *grant, const char *by, row_written *done, void *owner);
void grants_remove_lapsed(void);

void grants_on_row(const struct row *row, bool is_authentic);
