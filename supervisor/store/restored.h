/* restored.h: the first start after a restore. Whatever the backup holds as open may since have
 * been used, denied or taken back, so all of that is closed before anything is served. */
#pragma once
#include "common/error.h"

/* Once every stored row has been read, and before any change is recovered. */
MUST_USE bool restored_close_out(const char *state_dir, struct error *err);
bool restored_is_settled(void);
