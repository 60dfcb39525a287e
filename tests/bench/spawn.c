/* The contenders without a gateway: no HTTP, key, validation or record. */
#include "common/files.h"
#include "sandbox/launcher/syscalls.h"
#include "tests/bench/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_FILTER_FD 100

static char filter_paths[SYSCALL_FILTERS][32];

void bubblewrap_prepare(void) {
    struct error err;
    if (!syscalls_compile(&err))
        bench_die("%s", err.message);
    for (size_t i = 0; i < SYSCALL_FILTERS; i++) {
        int fd = memfd_create("filter", MFD_CLOEXEC);
        if (fd < 0 || !fd_write_all(fd, syscalls_filter(i)))
            bench_die("cannot keep a filter: %m");
        snprintf(filter_paths[i], sizeof filter_paths[i], "/proc/self/fd/%d", fd);
    }
}

static int no_connection(void) {
    return -1;
}

/* The largest input fits in the two pipes, so writing all of it before reading cannot stall. */
static void run(char *const *argv, int filters, const struct workload *workload,
                struct buffer *output) {
    static char *const environment[] = { "PATH=/usr/bin:/bin", "HOME=/tmp", "LANG=C.UTF-8", NULL };
    int in[2], out[2];
    if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0)
        bench_die("cannot make a pipe: %m");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    for (int i = 0; i < filters; i++)
        posix_spawn_file_actions_addopen(&actions, FIRST_FILTER_FD + i, filter_paths[i], O_RDONLY,
                                         0);
    pid_t pid;
    if ((errno = posix_spawn(&pid, argv[0], &actions, NULL, argv, environment)) != 0)
        bench_die("cannot run %s: %m", argv[0]);
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);

    bool was_taken = fd_write_all(in[1], workload->input) || errno == EPIPE;
    close(in[1]);
    output->size = 0;
    bool was_read = fd_read_all(out[0], MiB(1), output);
    close(out[0]);
    int status = -1;
    waitpid(pid, &status, 0);
    if (!was_taken || !was_read || status != 0 ||
        !slice_equal(buffer_slice(output), workload->expected_output))
        bench_die("%s gave a wrong answer (status %d)", argv[0], status);
}

static void call_plainly(int connection UNUSED, const struct workload *workload,
                         struct buffer *scratch) {
    run((char *[]){ (char *)workload->program, NULL }, 0, workload, scratch);
}

// clang-format off
/* With no Landlock or cgroup, either of which would slow it. */
#define BWRAP                                                                                      \
    "/usr/bin/bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",  \
    "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc/ld.so.cache", "/etc/ld.so.cache",              \
    "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64",                            \
    "--symlink", "usr/bin", "/bin", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"
// clang-format on

static void call_in_bubblewrap(int connection UNUSED, const struct workload *workload,
                               struct buffer *scratch) {
    run((char *[]){ BWRAP, "--add-seccomp-fd", "100", "--add-seccomp-fd", "101",
                    (char *)workload->program, NULL },
        SYSCALL_FILTERS, workload, scratch);
}

static void call_unfiltered(int connection UNUSED, const struct workload *workload,
                            struct buffer *scratch) {
    run((char *[]){ BWRAP, (char *)workload->program, NULL }, 0, workload, scratch);
}

const struct contender plain_spawn = { "plain spawn", no_connection, call_plainly };
const struct contender bubblewrap = { "bubblewrap", no_connection, call_in_bubblewrap };
const struct contender bare_bubblewrap = { "bubblewrap, no seccomp", no_connection,
                                           call_unfiltered };
