/* upkeep.h: keeps approvals within their bounds of time, number and space. */
#pragma once
#include "common/settings/config.h"

/* Nothing is expired or removed before this, nor after it with false. */
void upkeep_set_running(bool is_running);
/* Something has changed. */
void upkeep_soon(void);

/* False says that another request would be one too many. */
MUST_USE bool upkeep_has_room_for(const char *caller_id, const struct config *config,
                                  struct error *err);
uint64_t upkeep_room_to_stage(const struct config *config);
