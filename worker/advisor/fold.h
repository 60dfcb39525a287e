/* fold.h: from a tool's needs to the few paths that a person would write in a policy. */
#pragma once
#include "worker/advisor/need.h"

/* `needs` are by path, and all are to be met. */
void fold_needs(struct scene *scene, struct needs needs, struct strings *read,
                struct strings *write);
