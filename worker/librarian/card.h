/* card.h: what a SKILL.md says of itself. It is as lenient as the format's guide for clients. */
#pragma once
#include "common/arena.h"
#include "common/ipc/skill.h"

/* Its texts lie in `arena`. `folder` is the name of the skill's. */
struct skill_card card_read(const char *folder, struct slice text, struct arena *arena);
