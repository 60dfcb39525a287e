/* propose.h: the smallest sensible policy for what a tool was seen to do, as advice.h says. */
#pragma once
#include "worker/advisor/scene.h"

void propose(struct scene *scene, struct buffer *json);
