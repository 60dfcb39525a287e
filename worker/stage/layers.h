/* layers.h: reads a rehearsal's upper layers as a list of changes. Of the real folders it looks
 * only at what the layers name or hide. */
#pragma once
#include "common/ipc/message.h"
#include "worker/stage/manifest.h"
#include "worker/stage/naming.h"

/* Fills an empty manifest, and adds the room that the layers take to `staged_bytes`. */
MUST_USE bool layers_read(const struct naming *naming, const struct message_stage_order *order,
                          struct manifest *manifest, uint64_t *staged_bytes, struct error *err);
