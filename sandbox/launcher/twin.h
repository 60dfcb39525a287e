/* twin.h: a child that shares our memory until it exits or runs a program, and so costs no copy.
 * It also shares errno and the heap: while it lives, we may only close and wait. One at a time. */
#pragma once
#include <sys/types.h>

/* `flags` are further CLONE_ flags. -1 with errno set. */
pid_t twin_start(int (*run)(void *), void *argument, int flags);
