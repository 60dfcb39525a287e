/* effect.h: what an approval allows, done once; and undone. An effect belongs to its approval,
 * which is busy meanwhile, and goes on whatever becomes of the call that started it.
 *
 * Staged changes lie on one node. Another that claims them hands the approval over; the first takes
 * it up with a write of its own, so until then it is certain that nothing has been changed. */
#pragma once
#include "supervisor/approvals/approval.h"
#include "supervisor/approvals/folder.h"

/* Syncs the claim and its audit record; then applies the staged changes, or runs the command with
 * the stored arguments. Its progress and questions go to `call` for as long as that lasts. */
MUST_USE bool effect_start(struct approval *approval, struct call *call, struct error *err);
/* Fills in `outcome` and `result`, which borrow from `bytes` and from the approval. */
MUST_USE bool effect_read_outcome(const struct approval *approval, struct buffer *bytes,
                                  struct dossier *recorded, struct error *err);

struct undo;
/* `done` runs from the loop, with ERR_NONE if the files are back. NULL says why it is refused. */
struct undo *effect_undo(struct approval *approval, const char *by,
                         void (*done)(void *owner, const struct error *failure), void *owner,
                         struct error *err);
/* It goes on, but `done` will not be called. Accepts NULL. */
void effect_abandon_undo(struct undo *undo);

/* At the start: closes those that a crash cut short. Each is busy until its files are whole. */
void effects_recover(void);
/* For one that is not busy: takes it up if it was handed to us, or closes it if its node was lost
 * while it ran. */
void effect_tend(struct approval *approval);
/* False if it has staged changes whose node could not apply or undo them now. */
MUST_USE bool effect_is_within_reach(const struct approval *approval, struct error *err);
/* True if it awaited a decision or a repeat, and is now being closed as stale. That is left until
 * its caller asks, since a lost node may yet come back. */
bool effect_close_if_lost(struct approval *approval);
