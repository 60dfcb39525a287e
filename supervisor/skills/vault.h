/* vault.h: skills/ in the state folder. It has a read-only copy of each snapshot that was accepted,
 * named by its digest, for as long as anything holds that snapshot. */
#pragma once
#include "supervisor/skills/snapshot.h"

/* Once the stored snapshots are held, since all others are then removed. */
MUST_USE bool vault_open(const char *state_dir, bool *is_new, struct error *err);
/* Sees that it is there whole, or else copies it from `source`, which may be NULL. */
MUST_USE bool vault_secure(struct snapshot *snapshot, const char *source, struct error *err);
/* Puts a secured one on the disk. */
MUST_USE bool vault_sync(const struct snapshot *snapshot, struct error *err);
const char *vault_path(const struct snapshot *snapshot, struct arena *arena); /* has no link */
