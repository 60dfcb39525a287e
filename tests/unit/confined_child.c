#include "tests/unit/confined_child.h"

#include "sandbox/confine/namespaces.h"

#include <criterion/criterion.h>
#include <sys/wait.h>

void in_child(void (*run)(void)) {
    struct error err = { 0 };
    pid_t pid = namespaces_fork(&err);
    if (pid == 0) {
        REQUIRE(namespaces_map_ids(0, 0, &err));
        run();
        _exit(0);
    }
    int status = 0;
    cr_assert(pid > 0 && waitpid(pid, &status, 0) == pid, "%s", err.message);
    cr_assert_eq(status, 0, "line %d, signal %d", WEXITSTATUS(status), WTERMSIG(status));
}
