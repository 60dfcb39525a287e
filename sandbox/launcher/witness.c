#include "sandbox/launcher/witness.h"

#include "sandbox/confine/confine.h"
#include "sandbox/launcher/deed.h"
#include "sandbox/launcher/entry.h"
#include "sandbox/launcher/unmapped.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_OPEN_REFUSALS 64
#define NS_PER_S INT64_C(1000000000)

struct refused_rename {
    struct folder_entry from;
    int source; /* the folder itself: while it is held, no other takes its number */
};

struct witness {
    int listener, children;
    bool has_unmapped_ids;
    bool saw_unmapped_file, saw_others_files_move, saw_host_fifo;
    int64_t began_ns; /* by the clock that dates files */
    struct refused_rename refused[MAX_OPEN_REFUSALS];
    size_t refused_count;
};

/* mv answers a refusal by copying and deleting, and has got round it if the folder is gone. */
static bool still_stands(const struct refused_rename *rename) {
    struct stat now;
    return fstatat(rename->from.folder, rename->from.name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           now.st_dev == rename->from.status.st_dev && now.st_ino == rename->from.status.st_ino;
}

static void remember(struct witness *witness, struct folder_entry *from) {
    witness->saw_others_files_move =
        witness->saw_others_files_move || entry_holds_others_files(from);
    for (size_t i = witness->refused_count; i-- > 0;) {
        struct refused_rename *old = &witness->refused[i];
        if (still_stands(old))
            continue;
        drop_folder_entry(&old->from);
        drop_fd(&old->source);
        *old = witness->refused[--witness->refused_count];
    }
    if (witness->refused_count == MAX_OPEN_REFUSALS)
        return;
    struct refused_rename *rename = &witness->refused[witness->refused_count++];
    *rename = (struct refused_rename){ *from, openat(from->folder, from->name,
                                                     O_PATH | O_NOFOLLOW | O_CLOEXEC) };
    fstat(rename->source, &rename->from.status);
    from->folder = -1;
}

/* Only trying tells which folders an overlay will move, and that all else was in order. So init,
 * which has the tool's ids and no more, makes the call in its place. True if that did the job. */
static bool try_renaming_folder(struct witness *witness, const struct deed *deed) {
    bool exchanges = deed->flags & RENAME_EXCHANGE;
    scoped(folder_entry) struct folder_entry from = entry_at(deed->path);
    scoped(folder_entry) struct folder_entry to = entry_at(deed->new_path);
    if (!(entry_is_folder(&from) || (exchanges && entry_is_folder(&to))) ||
        !entries_share_an_overlay(&from, &to))
        return false;
    if (syscall(SYS_renameat2, from.folder, from.name, to.folder, to.name, deed->flags,
                DEED_UNWATCHED) == 0)
        return true;
    if (errno == EXDEV && (exchanges || !entry_has_contents(&to)))
        remember(witness, &from);
    return false;
}

/* A real run would reach whoever holds the other end. One that the tool made has no such holder. */
static bool opens_host_fifo(const struct witness *witness, const struct deed *deed) {
    scoped(fd) int file = open(deed->path, O_PATH | O_CLOEXEC | (deed->follows ? 0 : O_NOFOLLOW));
    struct statx status;
    return statx(file, "", AT_EMPTY_PATH, STATX_TYPE | STATX_BTIME, &status) == 0 &&
           S_ISFIFO(status.stx_mode) && entry_file_is_overlaid(file) &&
           status.stx_btime.tv_sec * NS_PER_S + status.stx_btime.tv_nsec < witness->began_ns;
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
        else if (deed.kind == DEED_OPEN && opens_host_fifo(witness, &deed))
            witness->saw_host_fifo = true;
        else if (witness->has_unmapped_ids && !witness->saw_unmapped_file)
            witness->saw_unmapped_file = unmapped_ids_foil(&deed);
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
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    witness->began_ns = now.tv_sec * NS_PER_S + now.tv_nsec;
    witness->has_unmapped_ids = !host_is_privileged();
    witness->children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (witness->children < 0)
        return fail(err, ERR_SANDBOX, "cannot watch a dry run: %m");
    struct filter filter = filter_new_refusals();
    deeds_refer(&filter, witness->has_unmapped_ids);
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
    if (witness->saw_host_fifo)
        return "it opened a FIFO to write to it, and on an overlay nobody is at the other end";
    if (witness->saw_others_files_move)
        return "it renamed a folder that was there before (EXDEV), and a copy in its place cannot "
               "keep the owners of other users' files";
    return NULL;
}
