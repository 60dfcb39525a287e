/* clues.h: what a tool's own complaints say that it tried, for a call that nobody observed. */
#pragma once
#include "worker/advisor/scene.h"

/* Adds sightings and hosts. A sighting that is only a guess has the time 0. */
void clues_gather(struct scene *scene);
/* `phrases` have '|' between them, and are found in either case. */
bool clues_say(const char *text, const char *phrases);
