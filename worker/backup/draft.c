#include "worker/backup/draft.h"

#include "worker/backup/snapshot.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *draft;

void backup_draft_discard(void) {
    if (draft)
        unlink(draft);
}

static void on_signal(int number) {
    if (draft)
        unlink(draft);
    _exit(128 + number);
}

static int make_beside(const char *path, char **name, struct error *err) {
    *name = text_format("%s.partial-XXXXXX", path);
    int fd = mkostemp(*name, O_CLOEXEC);
    if (fd < 0)
        error_set(err, NULL, ERR_IO, "cannot write beside %s: %m", path);
    return fd;
}

int backup_draft_open(const char *path, struct error *err) {
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(err, NULL, ERR_IO, "%s is there, and is no plain file; name a file", path);
        return -1;
    }
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    signal(SIGHUP, on_signal);
    return make_beside(path, &draft, err);
}

sqlite3 *backup_draft_scratch(const char *path, int *fd, struct error *err) {
    scoped(memory) char *name = NULL;
    if ((*fd = make_beside(path, &name, err)) < 0)
        return NULL;
    scoped(memory) char *real = realpath(name, NULL);
    sqlite3 *scratch = snapshot_open(real ?: name, SQLITE_OPEN_READWRITE, err);
    if (scratch)
        sqlite3_exec(scratch, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL,
                     NULL);
    unlink(name);
    return scratch;
}

bool backup_draft_publish(int fd, const char *path, struct error *err) {
    if (fsync(fd) < 0 || rename(draft, path) < 0)
        return fail(err, ERR_IO, "cannot write %s: %m", path);
    scoped(memory) char *name = take(draft);
    scoped(fd) int folder = open(dirname(name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 || fsync(folder) == 0 || fail(err, ERR_IO, "cannot sync %s: %m", path);
}
