#include "tests/support/trees.h"

#include "common/files.h"
#include "common/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OLD_BEFORE_S 1500000000

static uint64_t hash_of(struct slice bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * 0x100000001b3;
    return hash;
}

/* A sum, since they come in no fixed order. */
static uint64_t hash_xattrs(const char *path) {
    char names[1024], value[1024];
    ssize_t size = llistxattr(path, names, sizeof names);
    uint64_t sum = 0;
    for (struct slice rest = { names, MAX(size, 0) }, name; slice_split(&rest, '\0', &name);) {
        ssize_t value_size = lgetxattr(path, name.data, value, sizeof value);
        sum += hash_of(name) ^ hash_of((struct slice){ value, MAX(value_size, 0) });
    }
    return sum;
}

static void add_content(struct buffer *out, const char *path, const struct stat *status) {
    scoped(buffer) struct buffer bytes = { 0 };
    if (S_ISREG(status->st_mode))
        cr_assert(file_read(AT_FDCWD, path, MiB(64), &bytes), "%s", path);
    if (S_ISLNK(status->st_mode))
        bytes.size = readlink(path, buffer_reserve(&bytes, PATH_MAX), PATH_MAX);
    buffer_format(out, " %zu bytes %lx", bytes.size, hash_of(buffer_slice(&bytes)));
}

static void add_entry(struct buffer *out, const char *path, size_t prefix,
                      enum picture_times times) {
    struct stat status;
    cr_assert_eq(lstat(path, &status), 0, "%s", path);
    text_add_printable(out, slice_of(path + prefix));
    buffer_format(out, " %o %u:%u xattrs %lx", status.st_mode, status.st_uid, status.st_gid,
                  hash_xattrs(path));
    add_content(out, path, &status);
    if (!S_ISDIR(status.st_mode) && (times == ALL_TIMES || status.st_mtime < OLD_BEFORE_S))
        buffer_format(out, " at %ld.%ld", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    buffer_add_byte(out, '\n');
    if (!S_ISDIR(status.st_mode))
        return;

    scoped(memory) struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    cr_assert_geq(count, 0, "%s", path);
    for (int i = 0; i < count; i++) {
        scoped(memory) struct dirent *entry = entries[i];
        scoped(memory) char *inner = text_format("%s/%s", path, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            add_entry(out, inner, prefix, times);
    }
}

const char *picture_of(const char *folder, enum picture_times times) {
    scoped(buffer) struct buffer picture = { 0 };
    const char *path = in_site(folder);
    add_entry(&picture, path, strlen(path), times);
    return format("%s", buffer_text(&picture));
}

void assert_same_picture(const char *found, const char *expected, const char *context) {
    size_t line = 0, i = 0;
    for (; found[i] && found[i] == expected[i]; i++)
        line = found[i] == '\n' ? i + 1 : line;
    cr_assert(found[i] == expected[i], "%.3000s\nfound:\n%.400s\nexpected:\n%.400s", context,
              found + line, expected + line);
}

const char *shell_in(const char *folder, const char *script) {
    cr_assert(directory_make(AT_FDCWD, in_site(folder), 0755));
    struct run run = RUN("sh", "-ec", format("cd \"$0\"\n%s", script), in_site(folder));
    cr_assert_eq(run.status, 0, "%.1000s: %s", script, run.err);
    return run.out;
}
