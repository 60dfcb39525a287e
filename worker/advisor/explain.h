/* explain.h: the refusals that may have made a tool fail, as advice.h says. */
#pragma once
#include "worker/advisor/scene.h"

void explain(struct scene *scene, struct buffer *lines, struct buffer *json);
