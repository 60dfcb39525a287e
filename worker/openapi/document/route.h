/* route.h: many a generated document has its framework's route where OpenAPI has a path. */
#pragma once
#include "common/buffer.h"

/* Adds `route` with each variable as {name}. Those that are `declared` are taken as they are
 * written. Braces that do not pair are left for the caller to find. */
void route_add_as_path(const char *route, struct strings declared, struct buffer *path);
