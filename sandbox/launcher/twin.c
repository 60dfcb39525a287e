#include "sandbox/launcher/twin.h"

#include "common/base.h"

#include <sched.h>
#include <signal.h>

pid_t twin_start(int (*run)(void *), void *argument, int flags) {
    static _Alignas(16) char stack[KiB(256)];
    return clone(run, stack + sizeof stack, CLONE_VM | SIGCHLD | flags, argument);
}
