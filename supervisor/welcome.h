/* welcome.h: what a newcomer needs, on standard output, once the gateway serves. The commands read
 * the key from its file, since this output may well end up in a log. */
#pragma once
#include "supervisor/registry/registry.h"

void welcome_print(const struct registry *registry, const char *url);
