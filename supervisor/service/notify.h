/* notify.h: what the gateway tells its service manager, in the protocol of sd_notify(3). Without
 * one, these do nothing. libsystemd would bring four compression and cipher libraries into the
 * privileged process, to send one datagram. */
#pragma once
#include "common/base.h"

/* Finds the manager, and feeds its watchdog from the loop, so that a stuck loop is restarted. */
void notify_open(void);

void notify_serving(const char *status);
void notify_reloading(void);
void notify_stopping(void);
/* Has the manager hold a copy of `fd`, for the next gateway that it starts. */
void notify_keep(int fd, const char *name);

/* The variable's value, if `owner_variable` is absent or has our pid; otherwise 0. */
uint64_t manager_number(const char *variable, const char *owner_variable);
