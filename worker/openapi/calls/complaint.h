/* complaint.h: what a service says beside an error status, in whichever of the usual forms. */
#pragma once
#include "common/buffer.h"

/* Adds its message, on one line; or nothing, if there is none to be found. `data` is the body as a
 * result: JSON as itself, and text as a string. */
void complaint_add_message(struct slice data, struct buffer *out);
