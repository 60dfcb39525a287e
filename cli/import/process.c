#include "cli/import/process.h"

#include "common/files.h"
#include "common/settings/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES MiB(16)
#define CANNOT_RUN 127

static volatile sig_atomic_t interruption, awaited;

static void on_interruption(int number) {
    int saved = errno;
    interruption = number;
    if (awaited > 0)
        kill(awaited, SIGTERM);
    errno = saved;
}

void process_defer_interruptions(void) {
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
    struct sigaction ours = { .sa_handler = on_interruption, .sa_flags = SA_RESTART }, before;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &ours, NULL);
}

bool process_is_interrupted(void) {
    return interruption != 0;
}

void process_end_if_interrupted(void) {
    if (!interruption)
        return;
    fflush(stdout);
    signal(interruption, SIG_DFL);
    raise(interruption);
}

const char *process_find(struct arena *arena, const char *name) {
    for (struct slice rest = slice_of(getenv("PATH")), folder; slice_split(&rest, ':', &folder);) {
        const char *path = arena_format(arena, "%.*s/%s", SLICE_ARGS(folder), name);
        if (name[0] && slice_starts_with(folder, SLICE("/")) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

const char *process_ours(struct arena *arena, const char *name) {
    scoped(memory) char *helper = path_of_helper(name);
    return path_resolve(arena, path_folder(arena, helper),
                        arena_format(arena, "../../bin/%s", name));
}

static void forget_our_variables(void) {
    char **kept = environ;
    for (char **variable = environ; *variable; variable++)
        if (!slice_starts_with(slice_of(*variable), SLICE("TOOLGATE_")))
            *kept++ = *variable;
    *kept = NULL;
}

pid_t process_start(const struct process *process, int output) {
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    signal(SIGTERM, SIG_DFL);
    if (interruption)
        _exit(CANNOT_RUN);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (process->is_private)
        forget_our_variables();
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(process->drops_errors ? nothing : output, STDERR_FILENO) >= 0)
        execv(process->argv[0], (char *const *)process->argv);
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", process->argv[0]);
    _exit(CANNOT_RUN);
}

bool process_run(const struct process *process, struct buffer *output) {
    int ends[2], status;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = process_start(process, ends[1]);
    awaited = pid;
    if (interruption)
        on_interruption(interruption);
    close(ends[1]);
    bool is_read = fd_read_all(ends[0], MAX_OUTPUT_BYTES, output);
    close(ends[0]);
    awaited = 0;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0 && is_read;
}
