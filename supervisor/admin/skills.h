/* skills.h: skills, as `status` shows them. */
#pragma once
#include "common/buffer.h"

/* Puts those that await acceptance, or whose folders are faulty. */
void admin_put_waiting_skills(struct buffer *out);
