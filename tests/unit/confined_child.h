/* confined_child.h: a case that confines itself runs in a child, in namespaces of its own.
 * Criterion cannot report from there, so a failed check exits with its line. */
#pragma once
#include <errno.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            _exit(__LINE__);                                                                       \
    } while (0)
#define REFUSED(call, error) REQUIRE((long)(call) == -1 && errno == (error))

void in_child(void (*run)(void));
