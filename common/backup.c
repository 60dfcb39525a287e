#include "common/backup.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn_writing_to(int fd, const char *const *argv, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
    int error = posix_spawn(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int backup_conclude(bool is_done, const struct buffer *json, const struct error *err) {
    bool is_told =
        fd_write_all(STDOUT_FILENO, is_done ? buffer_slice(json) : slice_of(err->message));
    return is_done && is_told ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool backup_await(pid_t pid, int output, struct buffer *said, struct error *err) {
    int status = 0;
    bool is_read = fd_read_all(output, MiB(16), said);
    drop_fd(&output);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || !is_read || !WIFEXITED(status))
        return fail(err, ERR_IO, "toolgate-backup was cut short");
    return WEXITSTATUS(status) == 0 || fail(err, ERR_IO, "%s", buffer_text(said));
}

bool backup_helper_run(const char *action, const char *state_dir, const char *file,
                       const char *store, struct buffer *said, struct error *err) {
    scoped(memory) char *path = path_of_helper("backup");
    int ends[2];
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(err, ERR_IO, "cannot make a pipe: %m");
    scoped(fd) int output = ends[0];
    errno = spawn_writing_to(ends[1],
                             (const char *[]){ path, action, state_dir, file, store, NULL }, &pid);
    drop_fd(&ends[1]);
    if (errno)
        return fail(err, ERR_IO, "cannot run %s: %m; is Toolgate wholly installed?", path);
    return backup_await(pid, take_fd(&output), said, err);
}

bool restore_commit(int state_folder, struct error *err) {
    return (renameat(state_folder, RESTORE_UNPACKED, state_folder, RESTORE_DUE) == 0 &&
            fsync(state_folder) == 0) ||
           fail(err, ERR_INVALID_REQUEST, "no backup is ready to be restored: %m");
}

bool restore_is_unfinished(int state_folder) {
    return faccessat(state_folder, RESTORE_DUE, F_OK, AT_EACCESS) == 0 ||
           faccessat(state_folder, RESTORE_MOVING, F_OK, AT_EACCESS) == 0;
}

bool restore_finish(int state_folder, const char *state_dir, struct error *err) {
    scoped(buffer) struct buffer said = { 0 };
    return !restore_is_unfinished(state_folder) ||
           backup_helper_run("finish", state_dir, NULL, NULL, &said, err) ||
           fail(err, ERR_IO, "the restore is unfinished, and goes on at the next start: %s",
                err->message);
}
