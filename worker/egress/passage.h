/* passage.h: one sandbox's sockets, from when its door arrives until its last connection ends.
 * Each function does what its message says, and ignores an id that is not open. */
#pragma once
#include "common/base.h"

void passage_open(uint64_t id, int door);
void passage_finish(uint64_t id);
void passage_cut(uint64_t id);
