/* Servers may be writing their homes meanwhile, and are not trusted. So each step down is opened
 * from the folder above, and follows no link. */
#include "common/arena.h"
#include "common/json/write.h"
#include "worker/backup/contents.h"
#include "worker/backup/draft.h"
#include "worker/backup/snapshot.h"
#include "worker/backup/walls.h"

#include <archive.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_NOTES 20
#define MAX_HOLE_BYTES MiB(256)
#define MOST_TRIES 3

struct packing {
    const struct backup_order *order;
    struct archive *archive;
    backup_seal *seal;
    sqlite3 *scratch;
    int scratch_fd;
    uint64_t files, left_out;
    struct buffer notes;
    struct error *err;
};

static void drop_packing(struct packing *packing) {
    archive_write_free(packing->archive);
    drop_backup_seal(&packing->seal);
    drop_connection(&packing->scratch);
    drop_fd(&packing->scratch_fd);
    drop_buffer(&packing->notes);
}

static bool cannot_write(struct packing *packing) {
    int cause = archive_errno(packing->archive);
    return fail(packing->err, ERR_IO, "cannot write %s: %s", packing->order->file,
                cause > 0 ? strerror(cause) : archive_error_string(packing->archive));
}

/* Only a home may be incomplete. */
static bool leave_out(struct packing *packing, const char *path, const char *why) {
    if (!backup_is_in_home(path))
        return fail(packing->err, ERR_IO,
                    "cannot read %s/%s: %s; run this as root, or as the gateway's user",
                    packing->order->state_dir, path, why);
    scoped(memory) char *note = text_format("%s: %s", path, why);
    if (++packing->left_out <= MAX_NOTES)
        put_text(&packing->notes, NULL, note);
    return true;
}

/* What has gone since its folder was listed is no loss. */
static bool pass_over_failure(struct packing *packing, const char *path) {
    return errno == ENOENT || leave_out(packing, path, strerror(errno));
}

static bool add_header(struct packing *packing, const char *path, const struct stat *status,
                       const char *target) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path);
    archive_entry_copy_symlink(entry, target);
    archive_entry_set_mode(entry, status->st_mode & (S_IFMT | ACCESSPERMS));
    archive_entry_set_uid(entry, status->st_uid);
    archive_entry_set_gid(entry, status->st_gid);
    archive_entry_set_mtime(entry, MAX(status->st_mtime, 0), 0);
    archive_entry_set_size(entry, S_ISREG(status->st_mode) ? status->st_size : 0);
    backup_seal_add_header(packing->seal, entry);
    int result = archive_write_header(packing->archive, entry);
    archive_entry_free(entry);
    packing->files += S_ISREG(status->st_mode);
    return result >= ARCHIVE_WARN || cannot_write(packing);
}

static bool add_bytes(struct packing *packing, struct slice bytes) {
    backup_seal_add(packing->seal, bytes);
    return archive_write_data(packing->archive, bytes.data, bytes.size) == (ssize_t)bytes.size ||
           cannot_write(packing);
}

static bool add_text(struct packing *packing, const char *path, struct slice text) {
    struct stat status = { .st_mode = S_IFREG | 0600, .st_size = (off_t)text.size };
    status.st_mtime = time(NULL);
    return add_header(packing, path, &status, NULL) && add_bytes(packing, text);
}

/* The header has promised a size, so a file that shrinks is made up with zeroes. */
static bool add_file(struct packing *packing, const char *path, int fd, const struct stat *status) {
    static char block[KiB(256)];
    if (backup_is_in_home(path) &&
        status->st_size - status->st_blocks * 512 > (off_t)MAX_HOLE_BYTES)
        return leave_out(packing, path, "it has over 256 MiB of holes");
    if (!add_header(packing, path, status, NULL))
        return false;
    bool is_whole = true;
    for (off_t at = 0; at < status->st_size;) {
        size_t size = MIN(sizeof block, (size_t)(status->st_size - at));
        ssize_t got = is_whole ? pread(fd, block, size, at) : 0;
        is_whole = got > 0;
        if (is_whole)
            size = (size_t)got;
        else
            memset(block, 0, size);
        if (!add_bytes(packing, (struct slice){ block, size }))
            return false;
        at += (off_t)size;
    }
    return is_whole || leave_out(packing, path, "its end could not be read");
}

static bool add_link(struct packing *packing, int folder, const char *name, const char *path,
                     const struct stat *status) {
    char target[PATH_MAX] = "";
    return readlinkat(folder, name, target, sizeof target - 1) < 0
               ? pass_over_failure(packing, path)
               : add_header(packing, path, status, target);
}

static bool add_entry(struct packing *packing, int folder, const char *name, const char *path);

static bool add_children(struct packing *packing, int folder, const char *path) {
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, NULL, alphasort);
    if (count < 0)
        return pass_over_failure(packing, path);
    bool is_going = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        scoped(memory) char *below = text_format("%s/%s", path, name);
        if (is_going && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            is_going = add_entry(packing, folder, name, below);
        free(entries[i]);
    }
    free(entries);
    return is_going;
}

static bool add_entry(struct packing *packing, int folder, const char *name, const char *path) {
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return pass_over_failure(packing, path);
    mode_t type = status.st_mode & S_IFMT;
    if (!backup_may_hold(path, type) && !strchr(path, '/'))
        return fail(packing->err, ERR_IO, "%s/%s is a link, or not what the gateway made",
                    packing->order->state_dir, path);
    if (!backup_may_hold(path, type))
        return !backup_is_in_home(path) || S_ISSOCK(type) ||
               leave_out(packing, path, "it is a special file, or lies too deep");
    if (type == S_IFLNK)
        return add_link(packing, folder, name, path, &status);
    scoped(fd) int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return pass_over_failure(packing, path);
    if ((status.st_mode & S_IFMT) != type)
        return leave_out(packing, path, "it was being replaced");
    return type == S_IFREG
               ? add_file(packing, path, fd, &status)
               : add_header(packing, path, &status, NULL) && add_children(packing, fd, path);
}

static bool add_database(struct packing *packing) {
    scoped(memory) char *path = text_format("%s/" BACKUP_DATABASE, packing->order->state_dir);
    struct stat status;
    if (!snapshot_copy_database(path, packing->scratch, packing->err))
        return false;
    drop_connection(&packing->scratch);
    if (fstat(packing->scratch_fd, &status) < 0)
        return leave_out(packing, BACKUP_DATABASE, strerror(errno));
    return add_header(packing, "store", &(struct stat){ .st_mode = S_IFDIR | 0700 }, NULL) &&
           add_file(packing, BACKUP_DATABASE, packing->scratch_fd, &status);
}

static bool add_manifest(struct packing *packing) {
    scoped(buffer) struct buffer json = { 0 };
    char now[32];
    struct tm parts;
    strftime(now, sizeof now, "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &parts));
    buffer_add_text(&json, "{\"format\":" BACKUP_FORMAT);
    put_text(&json, "version", TOOLGATE_VERSION);
    put_text(&json, "made_at", now);
    put_text(&json, "host", packing->order->host);
    put_bool(&json, "has_database", packing->order->has_database);
    buffer_add_text(&json, "}\n");
    return add_text(packing, BACKUP_MANIFEST, buffer_slice(&json));
}

static bool add_everything(struct packing *packing, int fd) {
    struct archive *archive = packing->archive;
    char seal[BACKUP_SEAL_SIZE];
    /* GNU's format takes names as bytes, whatever their encoding. */
    if (archive_write_set_format_gnutar(archive) || archive_write_add_filter_gzip(archive) ||
        archive_write_set_options(archive, "gzip:compression-level=1") ||
        archive_write_open_fd(archive, fd))
        return cannot_write(packing);
    if (!add_manifest(packing))
        return false;
    for (const char *const *part = backup_parts; *part; part++)
        if (strcmp(*part, "store") == 0 ? packing->order->has_database && !add_database(packing)
                                        : !add_entry(packing, AT_FDCWD, *part, *part))
            return false;
    backup_seal *whole = packing->seal;
    packing->seal = backup_seal_new();
    backup_seal_end(whole, seal);
    drop_backup_seal(&whole);
    return add_text(packing, BACKUP_SEAL, slice_of(seal)) &&
           (archive_write_close(archive) == ARCHIVE_OK || cannot_write(packing));
}

static void put_summary(const struct packing *packing, int fd, struct buffer *json) {
    buffer_add_byte(json, '{');
    put_text(json, "file", packing->order->file);
    put_number(json, "bytes", (uint64_t)lseek(fd, 0, SEEK_CUR));
    put_number(json, "files", packing->files);
    put_bool(json, "has_database", packing->order->has_database);
    put_json(json, "left_out", SLICE("["));
    buffer_add(json, buffer_slice(&packing->notes));
    if (packing->left_out > MAX_NOTES)
        buffer_format(json, ",\"and %lu more\"", packing->left_out - MAX_NOTES);
    buffer_add_text(json, "]}");
}

static bool pack_once(const struct backup_order *order, int fd, struct buffer *json,
                      struct error *err) {
    scoped(packing) struct packing packing = { order, archive_write_new(), backup_seal_new(),
                                               .scratch_fd = -1, .err = err };
    if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail(err, ERR_IO, "cannot write %s: %m", order->file);
    packing.scratch = backup_draft_scratch(order->file, &packing.scratch_fd, err);
    /* Even to read a database, SQLite writes beside it. */
    if (!packing.scratch || !backup_confine(order, order->state_dir, "store", err) ||
        !add_everything(&packing, fd))
        return false;
    put_summary(&packing, fd, json);
    return true;
}

static struct timespec when_skills_changed(void) {
    struct stat status = { 0 };
    stat("skills", &status);
    return status.st_mtim;
}

/* The database names snapshots of skills, so none may come or go while the two are copied. */
static bool pack_steadily(const struct backup_order *order, int fd, struct buffer *json,
                          struct error *err) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct timespec before = when_skills_changed();
        if (!backup_work_apart(pack_once, order, fd, json, err))
            return false;
        struct timespec after = when_skills_changed();
        if (before.tv_sec == after.tv_sec && before.tv_nsec == after.tv_nsec)
            return true;
    }
    return fail(err, ERR_IO, "skills kept being accepted while it was made; try again");
}

bool backup_pack(const struct backup_order *order, struct buffer *json, struct error *err) {
    if (order->has_database && access(BACKUP_KEY, F_OK) < 0)
        return fail(err, ERR_IO, "%s has no state to back up: " BACKUP_KEY ": %m",
                    order->state_dir);
    scoped(fd) int fd = backup_draft_open(order->file, err);
    bool is_done = fd >= 0 && pack_steadily(order, fd, json, err) &&
                   backup_draft_publish(fd, order->file, err);
    backup_draft_discard();
    return is_done;
}
