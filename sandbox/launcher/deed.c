#include "sandbox/launcher/deed.h"

#include "common/files.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Which argument holds what, counted from 1. Without a folder, a path starts at the working
 * directory; without a path, the folder's descriptor is the file itself. */
struct shape {
    long number;
    const char *name;
    enum deed_kind kind;
    unsigned char folder, path, new_folder, new_path, flags;
    bool follows;
};

#define CALL(name) SYS_##name, #name

static const struct shape shapes[] = {
    { CALL(renameat2), DEED_RENAME, 1, 2, 3, 4, .flags = 5 },
    { CALL(openat), DEED_OPEN, 1, 2, .flags = 3, .follows = true },
    { CALL(truncate), DEED_TRUNCATE, .path = 1, .follows = true },
    { CALL(mkdirat), DEED_MAKE, .folder = 1, .path = 2 },
    { CALL(mknodat), DEED_MAKE, .folder = 1, .path = 2 },
    { CALL(symlinkat), DEED_MAKE, .folder = 2, .path = 3 },
    { CALL(linkat), DEED_LINK, 1, 2, .new_folder = 3, .new_path = 4 },
    { CALL(unlinkat), DEED_REMOVE, .folder = 1, .path = 2 },
    { CALL(fchmod), DEED_ALTER, .folder = 1 },
    { CALL(fchmodat), DEED_ALTER, 1, 2, .follows = true },
    { CALL(fchown), DEED_ALTER, .folder = 1 },
    { CALL(fchownat), DEED_ALTER, .folder = 1, .path = 2 },
    { CALL(utimensat), DEED_ALTER, .folder = 1, .path = 2 },
    { CALL(setxattr), DEED_ALTER, .path = 1, .follows = true },
    { CALL(lsetxattr), DEED_ALTER, .path = 1 },
    { CALL(fsetxattr), DEED_ALTER, .folder = 1 },
#ifdef SYS_renameat
    { CALL(renameat), DEED_RENAME, 1, 2, .new_folder = 3, .new_path = 4 },
#endif
#ifdef SYS_rename
    { CALL(rename), DEED_RENAME, .path = 1, .new_path = 2 },
    { CALL(open), DEED_OPEN, .path = 1, .flags = 2, .follows = true },
    { CALL(mkdir), DEED_MAKE, .path = 1 },
    { CALL(symlink), DEED_MAKE, .path = 2 },
    { CALL(link), DEED_LINK, .path = 1, .new_path = 2 },
    { CALL(unlink), DEED_REMOVE, .path = 1 },
    { CALL(rmdir), DEED_REMOVE, .path = 1 },
    { CALL(chmod), DEED_ALTER, .path = 1, .follows = true },
    { CALL(chown), DEED_ALTER, .path = 1, .follows = true },
#endif
};

static void refer(struct filter *filter, const struct shape *shape) {
    static const int writing[] = { O_WRONLY, O_RDWR, O_CREAT };
    if (shape->kind != DEED_OPEN) {
        FILTER_REFER(filter, shape->name, ARGUMENT(5, NE, DEED_UNWATCHED));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(writing); i++)
        FILTER_REFER(filter, shape->name, ARGUMENT_HAS(shape->flags - 1, writing[i]),
                     ARGUMENT(5, NE, DEED_UNWATCHED));
}

void deeds_refer(struct filter *filter, bool has_unmapped_ids) {
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (shapes[i].kind <= DEED_OPEN || has_unmapped_ids)
            refer(filter, &shapes[i]);
}

static bool read_text(const struct seccomp_notif *call, uint64_t address, char text[PATH_MAX]) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", call->pid);
    scoped(fd) int memory = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = pread(memory, text, PATH_MAX, (off_t)address);
    return size > 0 && memchr(text, '\0', (size_t)size);
}

static bool read_path(const struct seccomp_notif *call, unsigned folder_at, unsigned path_at,
                      char *path, size_t size) {
    char text[PATH_MAX] = "";
    uint64_t address = path_at ? call->data.args[path_at - 1] : 0;
    int folder = folder_at ? (int)call->data.args[folder_at - 1] : AT_FDCWD;
    if (address && !read_text(call, address, text))
        return false;
    if (text[0] == '/')
        snprintf(path, size, "%s", text);
    else if (folder == AT_FDCWD)
        snprintf(path, size, "/proc/%u/cwd/%s", call->pid, text);
    else
        snprintf(path, size, "/proc/%u/fd/%d/%s", call->pid, folder, text);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    return !path_is_within(text, "/proc") && !path_is_within(text, "/dev");
}

bool deed_read(const struct seccomp_notif *call, struct deed *deed) {
    const struct shape *shape = shapes;
    while (shape->number != call->data.nr)
        shape++;
    deed->kind = shape->kind;
    deed->flags = shape->flags ? (unsigned)call->data.args[shape->flags - 1] : 0;
    deed->follows = shape->follows || !shape->path || !call->data.args[shape->path - 1];
    if (deed->kind == DEED_OPEN && (deed->flags & O_NOFOLLOW))
        deed->follows = false;
    return read_path(call, shape->folder, shape->path, deed->path, sizeof deed->path) &&
           (!shape->new_path || read_path(call, shape->new_folder, shape->new_path, deed->new_path,
                                          sizeof deed->new_path));
}
