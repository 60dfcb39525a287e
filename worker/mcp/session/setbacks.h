/* setbacks.h: the growing pause after a session has failed to open. Each caller has its own, since
 * what one has done to its child's home must not keep out the others. */
#pragma once
#include "common/base.h"

void setback_note(const char *name, const char *reason);
void setback_forget(const char *name);
/* In seconds. If there is any, `reason` (which may be NULL) lasts until the next note. */
double setback_pause_left(const char *name, const char **reason);
