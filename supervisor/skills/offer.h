/* offer.h: skills as the tools of one registry. */
#pragma once
#include "supervisor/registry/registry.h"

/* While it is derived: adds a copy of the load's `declared`, bound to the snapshot that serves. It
 * is withheld if there is none, and left out if its folder has gone. */
void skill_offer(struct registry *registry, const struct tool *declared);
/* For such a copy. */
void skill_withdraw(struct tool *tool);

/* Whether or not it has been accepted, which only the store knows. */
bool skill_could_serve(const struct tool *tool);

/* Adds a struct listing for invoke_skill. */
void skills_add_listing(struct buffer *out);
