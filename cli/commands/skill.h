/* skill.h: what `status` says of skills. */
#pragma once
#include "common/slice.h"

/* Those that await acceptance, if there are any. */
void skill_print_waiting(struct slice skills);
