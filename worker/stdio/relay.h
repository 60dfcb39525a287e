/* relay.h: passes messages between the client and the gateway unchanged, and sees to it that every
 * request of either gets an answer. */
#pragma once
#include "common/slice.h"

/* Returns once the client's input has ended, and all that it is due has been written. */
void relay_run(const char *url, const char *key, struct slice authorities, double patience_seconds);
