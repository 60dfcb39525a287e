#include "sandbox/launcher/witness.h"

#include "sandbox/confine/confine.h"
#include "sandbox/launcher/deed.h"
#include "sandbox/plan/names.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OPEN_REFUSALS 64
#define UNMAPPED_ID 65534

/* A name in a folder. */
struct entry {
    int folder;
    char name[NAME_MAX + 1];
    bool exists;
    struct stat status;
};

struct refused_rename {
    struct entry from, to;
};

struct witness {
    int listener, children;
    bool has_unmapped_ids;
    bool saw_unmapped_file;
    struct refused_rename refused[MAX_OPEN_REFUSALS];
    size_t refused_count;
};

static void drop_entry(struct entry *entry) {
    drop_fd(&entry->folder);
}

static struct entry entry_at(const char *path) {
    scoped(arena) struct arena arena = { 0 };
    struct entry entry = { .folder = -1 };
    if (snprintf(entry.name, sizeof entry.name, "%s", names_last(path)) > NAME_MAX)
        return entry;
    entry.folder = open(names_parent(&arena, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    entry.exists = fstatat(entry.folder, entry.name, &entry.status, AT_SYMLINK_NOFOLLOW) == 0;
    return entry;
}

static bool is_folder(const struct entry *entry) {
    return entry->exists && S_ISDIR(entry->status.st_mode);
}

static bool is_on_overlay(int fd) {
    struct statfs status;
    return fstatfs(fd, &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

static uint64_t mount_of(int fd) {
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) == 0 ? status.stx_mnt_id : 0;
}

static bool share_an_overlay(const struct entry *a, const struct entry *b) {
    return is_on_overlay(a->folder) && mount_of(a->folder) == mount_of(b->folder);
}

static bool has_contents(const struct entry *entry) {
    scoped(arena) struct arena arena = { 0 };
    const char *path = arena_format(&arena, "/proc/self/fd/%d/%s", entry->folder, entry->name);
    return is_folder(entry) && names_list(&arena, path).count > 0;
}

/* mv answers a refusal by copying and deleting, which leaves the folder gone, or at its goal. */
static bool still_stands(const struct refused_rename *rename) {
    return faccessat(rename->from.folder, rename->from.name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
           (rename->to.exists ||
            faccessat(rename->to.folder, rename->to.name, F_OK, AT_SYMLINK_NOFOLLOW) < 0);
}

static void remember(struct witness *witness, struct entry *from, struct entry *to) {
    for (size_t i = witness->refused_count; i-- > 0;) {
        struct refused_rename *old = &witness->refused[i];
        if (still_stands(old))
            continue;
        drop_entry(&old->from);
        drop_entry(&old->to);
        *old = witness->refused[--witness->refused_count];
    }
    if (witness->refused_count == MAX_OPEN_REFUSALS)
        return;
    witness->refused[witness->refused_count++] = (struct refused_rename){ *from, *to };
    from->folder = to->folder = -1;
}

/* Only trying tells which folders an overlay will move, and that all else was in order. So init,
 * which has the tool's ids and no more, makes the call in its place. True if that did the job. */
static bool try_renaming_folder(struct witness *witness, const struct deed *deed) {
    bool exchanges = deed->flags & RENAME_EXCHANGE;
    scoped(entry) struct entry from = entry_at(deed->path);
    scoped(entry) struct entry to = entry_at(deed->new_path);
    if (!(is_folder(&from) || (exchanges && is_folder(&to))) || !share_an_overlay(&from, &to))
        return false;
    if (syscall(SYS_renameat2, from.folder, from.name, to.folder, to.name, deed->flags,
                DEED_UNWATCHED) == 0)
        return true;
    if (errno == EXDEV && (exchanges || !has_contents(&to)))
        remember(witness, &from, &to);
    return false;
}

/* An overlay copies a file, and the folders above it, before it finds that no file system has such
 * an attribute. So this changes nothing that the call was not about to. */
static bool cannot_be_copied(int file) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return is_on_overlay(file) &&
           syscall(SYS_setxattr, path, "system.toolgate", "", 0, 0, DEED_UNWATCHED) < 0 &&
           errno == EOVERFLOW;
}

static bool may_write(int file) {
    return faccessat(file, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) == 0;
}

/* Ids that are not mapped read as UNMAPPED_ID, which may be ours as well. Only an owner may ask for
 * O_NOATIME. */
static bool is_ours(int file, const struct stat *status) {
    if (status->st_uid != UNMAPPED_ID || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        return status->st_uid == geteuid();
    scoped(memory) char *path = text_format("/proc/self/fd/%d", file);
    scoped(fd) int opened = open(path, O_RDONLY | O_NOATIME | O_CLOEXEC);
    return opened >= 0;
}

static bool foils_changing(const struct entry *entry) {
    return may_write(entry->folder) && cannot_be_copied(entry->folder);
}

static bool foils_making(const char *path) {
    scoped(entry) struct entry entry = entry_at(path);
    return !entry.exists && foils_changing(&entry);
}

static bool foils_removing(const char *path) {
    scoped(entry) struct entry entry = entry_at(path);
    return entry.exists && !has_contents(&entry) && foils_changing(&entry);
}

static bool foils_moving(const struct deed *deed, int file) {
    scoped(entry) struct entry from = entry_at(deed->path);
    scoped(entry) struct entry to = entry_at(deed->new_path);
    bool is_allowed = deed->kind == DEED_LINK
                          ? !to.exists && may_write(file)
                          : may_write(from.folder) && !is_folder(&from) && !is_folder(&to) &&
                                !(to.exists && (deed->flags & RENAME_NOREPLACE));
    return is_allowed && may_write(to.folder) && share_an_overlay(&from, &to) &&
           (cannot_be_copied(file) || cannot_be_copied(to.folder));
}

/* Whether the real folder would allow the deed, while the overlay cannot copy what it needs to. */
static bool is_foiled_by_unmapped_ids(const struct deed *deed) {
    scoped(fd) int file = open(deed->path, O_PATH | O_CLOEXEC | (deed->follows ? 0 : O_NOFOLLOW));
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return (deed->kind == DEED_MAKE || (deed->kind == DEED_OPEN && (deed->flags & O_CREAT))) &&
               foils_making(deed->path);
    bool opens_to_write = (deed->flags & O_ACCMODE) != O_RDONLY && !(deed->flags & O_EXCL);
    bool is_writable = S_ISREG(status.st_mode) && may_write(file);
    switch (deed->kind) {
    case DEED_RENAME:
    case DEED_LINK: return foils_moving(deed, file);
    case DEED_OPEN: return opens_to_write && is_writable && cannot_be_copied(file);
    case DEED_TRUNCATE: return is_writable && cannot_be_copied(file);
    case DEED_MAKE: return false;
    case DEED_REMOVE: return foils_removing(deed->path);
    case DEED_ALTER: return is_ours(file, &status) && cannot_be_copied(file);
    }
    return false;
}

static void observe(struct witness *witness) {
    struct seccomp_notif call = { 0 };
    struct deed deed;
    if (ioctl(witness->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    struct seccomp_notif_resp answer = { .id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
    if (deed_read(&call, &deed)) {
        if (deed.kind == DEED_RENAME && try_renaming_folder(witness, &deed))
            answer.flags = 0;
        else if (witness->has_unmapped_ids && !witness->saw_unmapped_file)
            witness->saw_unmapped_file = is_foiled_by_unmapped_ids(&deed);
    }
    ioctl(witness->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static sigset_t only_children(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

bool witness_begin(struct witness **made, struct error *err) {
    struct witness *witness = *made = allocate(sizeof *witness);
    sigset_t signals = only_children();
    witness->has_unmapped_ids = !host_is_privileged();
    witness->children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (witness->children < 0)
        return fail(err, ERR_SANDBOX, "cannot watch a dry run: %m");
    struct filter filter = filter_new_refusals();
    deeds_refer(&filter, !witness->has_unmapped_ids);
    witness->listener = filter_listen(&filter, err);
    return witness->listener >= 0;
}

static bool a_child_has_ended(void) {
    siginfo_t child = { 0 };
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 || child.si_pid;
}

/* The signal is blocked only now, since the command would have inherited that. No call is referred
 * to us before the command has become the tool, and so ceased to share our memory. */
void witness_until_a_child_ends(struct witness *witness) {
    sigset_t signals = only_children();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    while (!a_child_has_ended()) {
        struct pollfd watched[] = { { witness->children, POLLIN, 0 },
                                    { witness->listener, POLLIN, 0 } };
        struct signalfd_siginfo signal;
        while (poll(watched, COUNT_OF(watched), -1) > 0 && !watched[0].revents)
            observe(witness);
        if (read(witness->children, &signal, sizeof signal) < 0)
            continue;
    }
}

const char *witness_testify(const struct witness *witness) {
    for (size_t i = 0; i < witness->refused_count; i++)
        if (still_stands(&witness->refused[i]))
            return "it renamed a folder that was there before, which an overlay refuses (EXDEV)";
    if (witness->saw_unmapped_file)
        return "it changed a file or folder of another user or group, which the overlay of a "
               "gateway that is not root refuses (EOVERFLOW)";
    return NULL;
}
