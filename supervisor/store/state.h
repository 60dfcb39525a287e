/* state.h: the state folder.
 *
 *     signing.key   admin.key   agent.key   admin.sock   audit.checkpoint   reserve
 *     store/toolgate.db   staged/   skills/
 *
 * On PostgreSQL it has `node` and audit.witnessed, and no signing.key or toolgate.db.
 * The store worker sees only store/. */
#pragma once
#include "common/settings/config.h"
#include "supervisor/crypto.h"

#include <sys/types.h>

struct state {
    int folder; /* locked for as long as it is open */
    int store_folder;
    struct digest key_check;
};

/* Makes what is missing, refuses a folder that another gateway uses, and sets the signing key. */
MUST_USE bool state_open(const struct config *config, uid_t store_uid, struct state *state,
                         struct error *err);
