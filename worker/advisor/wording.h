/* wording.h: text that a tool chose, and numbers, as a person will read or paste them. */
#pragma once
#include "common/arena.h"

/* One line, which cannot drive a terminal. */
const char *wording_printable(struct arena *arena, const char *text);
/* A YAML scalar that a policy reads back as `text`, in a list of either style. */
const char *wording_scalar(struct arena *arena, const char *text);
/* A round number with room to spare above `used`. */
uint64_t wording_allowance(uint64_t used);
const char *wording_size(struct arena *arena, uint64_t bytes);
