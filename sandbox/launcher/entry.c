#include "sandbox/launcher/entry.h"

#include "sandbox/plan/names.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

void drop_folder_entry(struct folder_entry *entry) {
    drop_fd(&entry->folder);
}

struct folder_entry entry_at(const char *path) {
    scoped(arena) struct arena arena = { 0 };
    struct folder_entry entry = { .folder = -1 };
    if (snprintf(entry.name, sizeof entry.name, "%s", names_last(path)) > NAME_MAX)
        return entry;
    entry.folder = open(names_parent(&arena, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    entry.exists = fstatat(entry.folder, entry.name, &entry.status, AT_SYMLINK_NOFOLLOW) == 0;
    return entry;
}

bool entry_is_folder(const struct folder_entry *entry) {
    return entry->exists && S_ISDIR(entry->status.st_mode);
}

bool entry_file_is_overlaid(int fd) {
    struct statfs status;
    return fstatfs(fd, &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

static uint64_t mount_of(int fd) {
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) == 0 ? status.stx_mnt_id : 0;
}

bool entries_share_an_overlay(const struct folder_entry *a, const struct folder_entry *b) {
    return entry_file_is_overlaid(a->folder) && mount_of(a->folder) == mount_of(b->folder);
}

bool entry_has_contents(const struct folder_entry *entry) {
    scoped(arena) struct arena arena = { 0 };
    const char *path = arena_format(&arena, "/proc/self/fd/%d/%s", entry->folder, entry->name);
    return entry_is_folder(entry) && names_list(&arena, path).count > 0;
}
