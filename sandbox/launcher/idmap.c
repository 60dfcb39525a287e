#include "sandbox/launcher/idmap.h"

#include "common/files.h"
#include "sandbox/launcher/twin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* A mount takes its map from a user namespace, and only a process can bring one into being. */
struct carrier {
    int process, namespace;
};

static int open_own_namespace(void *argument) {
    struct carrier *carrier = argument;
    carrier->process = open("/proc/self", O_PATH | O_CLOEXEC);
    carrier->namespace = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
    return 0;
}

/* The ids from `first` up to `end`, with a line of its own for each that is swapped. */
static void add_range(struct buffer *lines, uint64_t first, uint64_t end, struct id_swap swap) {
    uint64_t low = MIN(swap.one, swap.other), high = MAX(swap.one, swap.other);
    for (uint64_t next; first < end; first = next) {
        if (first == low || first == high)
            next = first + 1;
        else
            next = MIN(end, first < low ? low : first < high ? high : end);
        buffer_format(lines, "%" PRIu64 " %" PRIu32 " %" PRIu64 "\n", first,
                      id_swap_apply(swap, (uint32_t)first), next - first);
    }
}

/* Only ids that we have can be mapped, which in a container is not all. Each line of our own map
 * is an inner id, an outer id and a count. */
static bool map_ids(int process, const char *map, struct id_swap swap) {
    scoped(memory) char *path = text_format("/proc/self/%s", map);
    scoped(buffer) struct buffer ours = { 0 };
    scoped(buffer) struct buffer lines = { 0 };
    if (!file_read(AT_FDCWD, path, KiB(64), &ours))
        return false;
    for (char *next = (char *)buffer_text(&ours); next[strspn(next, " \n")];) {
        uint64_t columns[3];
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            columns[i] = strtoull(next, &next, 10);
        add_range(&lines, columns[0], columns[0] + columns[2], swap);
    }
    return file_write(process, map, buffer_slice(&lines));
}

static int new_map(struct id_swap users, struct id_swap groups) {
    struct carrier carrier = { -1, -1 };
    pid_t pid = twin_start(open_own_namespace, &carrier, CLONE_NEWUSER | CLONE_FILES | CLONE_VFORK);
    if (pid < 0)
        return -1;
    scoped(fd) int process = carrier.process;
    scoped(fd) int namespace = carrier.namespace;
    bool mapped = map_ids(process, "uid_map", users) && map_ids(process, "gid_map", groups);
    waitpid(pid, NULL, 0);
    return mapped ? take_fd(&namespace) : -1;
}

bool idmap_swap(int tree, struct id_swap users, struct id_swap groups) {
    if (users.one == users.other)
        return true;
    scoped(fd) int map = new_map(users, groups);
    struct mount_attr change = { .attr_set = MOUNT_ATTR_IDMAP, .userns_fd = map };
    /* What is mounted beneath may be unable to follow; it then keeps its own owners. */
    return map >= 0 &&
           (mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0 ||
            mount_setattr(tree, "", AT_EMPTY_PATH, &change, sizeof change) == 0);
}

bool idmap_lend(int tree, uid_t uid, gid_t gid) {
    struct stat owned;
    return fstat(tree, &owned) == 0 && idmap_swap(tree, (struct id_swap){ owned.st_uid, uid },
                                                  (struct id_swap){ owned.st_gid, gid });
}
