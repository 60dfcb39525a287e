#include "sandbox/confine/dialling.h"

#include "common/files.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/confine/namespaces.h"
#include "sandbox/network/bundles.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOCKET_IS(type) ARGUMENT_MASKED(1, ~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK), type)
#define WRITING (O_ACCMODE | O_CREAT | O_TRUNC)

static const char *const host_files[] = {
    "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/gai.conf", SYSTEM_BUNDLES,
};

static void allow_sockets(struct filter *allowlist, int family, int type, int protocol) {
    FILTER_ALLOW_IF(allowlist, "socket", ARGUMENT(0, EQ, family), SOCKET_IS(type),
                    ARGUMENT(2, EQ, 0));
    FILTER_ALLOW_IF(allowlist, "socket", ARGUMENT(0, EQ, family), SOCKET_IS(type),
                    ARGUMENT(2, EQ, protocol));
}

void dialling_allow_calls(struct filter *allowlist) {
    filter_allow(allowlist, "connect sendmmsg uname lseek stat pipe pipe2 splice "
                            "set_robust_list rseq sched_getaffinity");
    allow_sockets(allowlist, AF_INET, SOCK_STREAM, IPPROTO_TCP);
    allow_sockets(allowlist, AF_INET6, SOCK_STREAM, IPPROTO_TCP);
    allow_sockets(allowlist, AF_INET, SOCK_DGRAM, IPPROTO_UDP);
    allow_sockets(allowlist, AF_INET6, SOCK_DGRAM, IPPROTO_UDP);
    FILTER_ALLOW_IF(allowlist, "ioctl", ARGUMENT(1, EQ, FIONREAD));
    FILTER_ALLOW_IF(allowlist, "clone", ARGUMENT_HAS(0, CLONE_THREAD));
    FILTER_ALLOW_IF(allowlist, "openat", ARGUMENT_MASKED(2, WRITING, O_RDONLY));
}

static bool make_file(int root, const char *path, struct slice content) {
    scoped(memory) char *folder = text_copy(path + 1);
    *strrchr(folder, '/') = '\0';
    if (!directory_make(root, folder, 0755))
        return false;
    scoped(fd) int file = openat(root, path + 1, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    return file >= 0 && fd_write_all(file, content);
}

static bool show_file(int root, const char *path) {
    scoped(fd) int file = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || errno == EACCES;
    return namespaces_restrict(file, 0, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV) &&
           make_file(root, path, SLICE("")) &&
           move_mount(file, "", root, path + 1, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

bool dialling_furnish(int root, struct error *err) {
    mode_t mask = umask(022);
    bool is_done = make_file(root, "/etc/nsswitch.conf", SLICE("hosts: files dns\n"));
    for (size_t i = 0; is_done && i < COUNT_OF(host_files); i++)
        is_done = show_file(root, host_files[i]);
    umask(mask);
    return is_done || namespaces_refused("show a worker the resolver's files", err);
}

int dialling_begin_landlock(struct error *err) {
    scoped(fd) int ruleset = landlock_begin_dialling(err);
    scoped(fd) int files = open("/etc", O_PATH | O_CLOEXEC);
    if (ruleset < 0 || !landlock_allow(ruleset, files, LANDLOCK_READ, err))
        return -1;
    return take_fd(&ruleset);
}
