#include "tests/support/helper.h"

#include "tests/support/site.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

const char *start_helper(const char *program, const char *script, const char *argument) {
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        dup2(open(in_site("helper.log"), O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
        execlp(program, program, script, argument, NULL);
        _exit(127);
    }
    close(ends[1]);
    char line[64] = "";
    cr_assert_gt(read(ends[0], line, sizeof line - 1), 0, "%s", site_read("helper.log"));
    return format("%.*s", (int)strcspn(line, "\n"), line);
}
