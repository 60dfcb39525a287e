/* checkup.h: answers the supervisor's MSG_PROBE, and calls no tool for that. */
#pragma once
#include "common/ipc/message.h"

void checkup_start(const struct message_probe *probe);
/* Ends one that is under way. `failure` is NULL if the server is alive. */
void checkup_conclude(const char *failure);
/* A session has opened, or with a `failure` could not. */
void checkup_on_opening(const char *failure);
