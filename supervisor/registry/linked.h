/* linked.h: a tool that could write a declaration or a policy would choose its own sandbox. Plans
 * guard the two folders; this guards the places outside them to which their links lead. */
#pragma once
#include "supervisor/registry/declaration.h"
#include "supervisor/registry/survey.h"

/* Refuses each `write` path that overlaps where a link of `survey` leads, and disables its tool
 * or aide. */
void linked_refuse_writers(const struct survey *survey, struct declarations *declarations,
                           struct faults *faults);
