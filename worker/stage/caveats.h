/* caveats.h: what cannot be applied, and where a preview or an undo falls short of the truth. */
#pragma once
#include "common/ipc/message.h"
#include "worker/stage/manifest.h"

/* Adds a line to `notes` for each, up to a limit. If the changes will be applied, what stands in
 * the way of that is an error instead. `is_doubtful` is set by all but those about undo. */
MUST_USE bool caveats_find(const struct manifest *manifest, const struct message_stage_order *order,
                           struct buffer *notes, bool *is_doubtful, struct error *err);
