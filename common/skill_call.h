/* skill_call.h: invoke_skill {name, ...} is skill_NAME {...}. Each entry unwraps it, so the gate
 * judges the skill itself. Never used by the supervisor. */
#pragma once
#include "common/buffer.h"

/* If `tool` is invoke_skill and the scanned `arguments` name a skill, makes `tool` that skill's,
 * and gives its arguments, which are added to the empty `spare`. Otherwise gives `arguments`. */
struct slice skill_call_unwrap(struct buffer *tool, struct slice arguments, struct buffer *spare);
