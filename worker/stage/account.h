/* account.h: a manifest as people and programs read it. supervisor/stage/job.h has the JSON. */
#pragma once
#include "worker/stage/manifest.h"
#include "worker/stage/naming.h"

struct account {
    uint64_t created, modified, deleted, undo_bytes;
    struct buffer outline, detailed;
};

MUST_USE bool account_write(const struct manifest *manifest, const struct naming *naming,
                            struct account *account, struct error *err);
void drop_account(struct account *account);
