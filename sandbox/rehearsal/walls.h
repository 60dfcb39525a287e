/* walls.h: what a stage worker may still do, once it sees only its ground. */
#pragma once
#include "sandbox/confine/identity.h"
#include "sandbox/rehearsal/ground.h"

/* Takes on `tool`, and raises Landlock and seccomp around the ground's open descriptors. */
MUST_USE bool ground_raise_walls(const struct ground *ground, const struct identity *tool,
                                 struct error *err);
