/* needs.h: the policy for which an entry gives evidence, and no more. */
#pragma once
#include "cli/import/entry.h"

/* Gives a local server its paths, hosts, sockets and stand-in tokens, and makes its paths absolute.
 * Its secrets have been found already. */
void needs_gather(struct entry *entry);
