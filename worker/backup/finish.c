/* Puts an unpacked backup in the state's place. Each step can be done again after a crash. */
#include "common/backup.h"
#include "common/files.h"
#include "common/json/write.h"
#include "worker/backup/contents.h"
#include "worker/backup/snapshot.h"
#include "worker/backup/walls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define REPLACED "restore.old"

static bool sync_folder(const char *path, struct error *err) {
    scoped(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fsync(fd) == 0 || fail(err, ERR_IO, "cannot sync %s: %m", path);
}

static bool move(const char *from, const char *to, struct error *err) {
    return rename(from, to) == 0 || errno == ENOENT ||
           fail(err, ERR_IO, "cannot move %s to %s: %m", from, to);
}

static bool move_parts(const char *from, const char *to, struct error *err) {
    for (const char *const *part = backup_parts; *part; part++) {
        scoped(memory) char *here = text_format("%s/%s", from, *part);
        scoped(memory) char *there = text_format("%s/%s", to, *part);
        if (!move(here, there, err))
            return false;
    }
    return sync_folder(to, err) && sync_folder(from, err);
}

static bool have_one_key(void) {
    scoped(buffer) struct buffer earlier = { 0 };
    scoped(buffer) struct buffer later = { 0 };
    return file_read(AT_FDCWD, RESTORE_DUE "/" BACKUP_KEY, KiB(1), &earlier) &&
           file_read(AT_FDCWD, REPLACED "/" BACKUP_KEY, KiB(1), &later) &&
           slice_equal(buffer_slice(&earlier), buffer_slice(&later));
}

/* A mark that no gateway has acted on yet is carried over, from either side. */
static bool mark_as_restored(const char *state_dir, struct buffer *report, struct error *err) {
    static const char *const marks[] = { RESTORE_DUE "/" RESTORED_MARK,
                                         REPLACED "/" RESTORED_MARK };
    scoped(memory) char *restored = text_format("%s/" RESTORE_DUE "/" BACKUP_DATABASE, state_dir);
    scoped(memory) char *replaced = text_format("%s/" REPLACED "/" BACKUP_DATABASE, state_dir);
    scoped(buffer) struct buffer digests = { 0 };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (!file_read(AT_FDCWD, marks[i], MAX_RESTORED_MARK_BYTES / 4, &digests) &&
            errno != ENOENT)
            return fail(err, ERR_IO, "cannot read %s: %m", marks[i]);
    put_bool(report, "knows_revocations",
             snapshot_list_revoked(restored, replaced, have_one_key(), &digests));
    snapshot_put_keys(restored, buffer_text(&digests), report);
    return file_replace(marks[0], buffer_slice(&digests), 0600, err);
}

/* An empty one is not worth keeping. */
static bool keep_replaced(const char *state_dir, struct buffer *report, struct error *err) {
    char now[32];
    struct tm parts;
    if (rmdir(REPLACED) == 0) {
        put_text(report, "replaced", NULL);
        return true;
    }
    strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){ time(NULL) }, &parts));
    scoped(memory) char *path = text_format("%s/replaced-%s-XXXXXX", state_dir, now);
    if (!mkdtemp(path))
        return fail(err, ERR_IO, "cannot make %s: %m", path);
    put_text(report, "replaced", path);
    return move(REPLACED, path, err);
}

static bool set_aside(const char *state_dir, struct error *err) {
    scoped(buffer) struct buffer report = { 0 };
    if (!directory_make(AT_FDCWD, REPLACED, 0700))
        return fail(err, ERR_IO, "cannot make %s/" REPLACED ": %m", state_dir);
    buffer_add_byte(&report, '{');
    if (!move_parts(".", REPLACED, err) || !mark_as_restored(state_dir, &report, err) ||
        !keep_replaced(state_dir, &report, err))
        return false;
    buffer_add_text(&report, "}\n");
    return file_replace(RESTORE_REPORT, buffer_slice(&report), 0600, err) &&
           move(RESTORE_DUE, RESTORE_MOVING, err) && sync_folder(".", err);
}

static bool finish(const struct backup_order *order, int file UNUSED, struct buffer *json UNUSED,
                   struct error *err) {
    return backup_confine(order, order->state_dir, ".", err) &&
           (faccessat(AT_FDCWD, RESTORE_DUE, F_OK, AT_EACCESS) < 0 ||
            set_aside(order->state_dir, err)) &&
           move_parts(RESTORE_MOVING, ".", err) &&
           (rmdir(RESTORE_MOVING) == 0 ||
            fail(err, ERR_IO, "cannot remove " RESTORE_MOVING ": %m"));
}

bool backup_finish(const struct backup_order *order, struct buffer *json, struct error *err) {
    return backup_work_apart(finish, order, -1, json, err);
}
