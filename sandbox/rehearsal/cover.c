/* From a tool's mounts to a rehearsal's. Folders that are only read get an overlay too: a read-only
 * mount does not keep a tool from a FIFO, while those in an overlay are its own. */
#include "common/files.h"
#include "sandbox/confine/confine.h"
#include "sandbox/plan/names.h"
#include "sandbox/plan/stamp.h"
#include "sandbox/rehearsal/steps.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#define MOUNT_POINT_COLUMN 4

struct covering {
    struct plan *rehearsal;
    struct arena arena;
    struct strings mount_points; /* the host's */
};

static void drop_covering(struct covering *covering) {
    drop_arena(&covering->arena);
}

/* The kernel writes a space, a tab, a line end and a backslash as three octal digits. */
static const char *unescaped(struct arena *arena, struct slice text) {
    char *path = arena_copy(arena, text), *out = path;
    for (const char *in = path; *in; in++) {
        bool is_escape = *in == '\\' && strnlen(in, 4) == 4;
        *out++ = (char)(is_escape ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0') : *in);
        in += is_escape ? 3 : 0;
    }
    *out = '\0';
    return path;
}

static bool list_mount_points(struct covering *covering, struct error *err) {
    scoped(buffer) struct buffer text = { 0 };
    if (!file_read(AT_FDCWD, "/proc/self/mountinfo", MiB(16), &text))
        return fail(err, ERR_IO, "cannot list this host's mounts: %m");
    for (struct slice rest = buffer_slice(&text), line; slice_split(&rest, '\n', &line);) {
        struct slice field = { 0 };
        for (int column = 0; column <= MOUNT_POINT_COLUMN; column++)
            slice_split(&line, ' ', &field);
        strings_add(&covering->mount_points, &covering->arena, unescaped(&covering->arena, field));
    }
    return true;
}

static bool lies_beneath(const char *path, const char *folder) {
    return path_is_within(path, folder) && strcmp(path, folder) != 0;
}

static const char *first_mount_beneath(const struct covering *covering, const char *folder) {
    for (size_t i = 0; i < covering->mount_points.count; i++)
        if (lies_beneath(covering->mount_points.items[i], folder))
            return covering->mount_points.items[i];
    return NULL;
}

static bool host_lets_write(const char *path) {
    struct statvfs status;
    return statvfs(path, &status) < 0 || !(status.f_flag & ST_RDONLY);
}

static bool choose_kind(struct covering *covering, struct mount *mount, struct error *err) {
    uint32_t mode = stamp_of(mount->path).mode;
    bool writes = mount->kind == MOUNT_WRITE && host_lets_write(mount->path);
    if (!S_ISDIR(mode) && !S_ISREG(mode))
        return fail(err, ERR_TOOL_FAILED, "%s is not a file or folder that an overlay could cover",
                    mount->path);
    if (S_ISREG(mode) && writes)
        return fail(err, ERR_TOOL_FAILED,
                    "%s is a single file, and an overlay covers only folders; `write` could name "
                    "its folder",
                    mount->path);
    mount->kind = S_ISREG(mode) ? MOUNT_READ : writes ? MOUNT_OVERLAY : MOUNT_SHIELD;

    /* The kernel lets no user namespace see what a mount covers, as an overlay would. Containers
     * mount drivers in /usr, and nobody keeps a FIFO there. */
    const char *inner = host_is_privileged() ? NULL : first_mount_beneath(covering, mount->path);
    if (inner && strcmp(mount->why, "system") == 0)
        mount->kind = MOUNT_READ;
    else if (inner)
        return fail(err, ERR_TOOL_FAILED,
                    "%s is mounted inside %s, and only root can lay an overlay on a folder with a "
                    "mount in it",
                    inner, mount->path);
    return true;
}

static bool add(struct covering *covering, struct mount mount, struct error *err) {
    struct plan *rehearsal = covering->rehearsal;
    if ((mount.kind == MOUNT_READ || mount.kind == MOUNT_WRITE) &&
        !choose_kind(covering, &mount, err))
        return false;
    *ARENA_PUSH(&rehearsal->arena, rehearsal->mounts, rehearsal->mount_count) = mount;
    return true;
}

/* The last that holds `path`, since parents come first. */
static const struct mount *nearest_mount(const struct plan *plan, const char *path) {
    for (size_t i = plan->mount_count; i-- > 0;)
        if (path_is_within(path, plan->mounts[i].path))
            return &plan->mounts[i];
    return NULL;
}

static bool is_covered(const struct covering *covering, const char *path) {
    for (size_t i = 0; i < covering->rehearsal->mount_count; i++)
        if (strcmp(covering->rehearsal->mounts[i].path, path) == 0)
            return true;
    return false;
}

/* An overlay shows none of the mounts in its folder, so each needs one of its own. A mount point
 * that a later mount has buried is none. */
static bool add_submount(struct covering *covering, const char *path, struct error *err) {
    const struct mount *outer = nearest_mount(covering->rehearsal->base, path);
    if (!outer || (outer->kind != MOUNT_READ && outer->kind != MOUNT_WRITE) ||
        is_covered(covering, path))
        return true;
    struct stamp inner = stamp_of(path), around = stamp_of(outer->path);
    if (!inner.mode || inner.mount == stamp_of(names_parent(&covering->arena, path)).mount)
        return true;
    struct mount mount = *outer;
    mount.path = arena_copy(&covering->rehearsal->arena, slice_of(path));
    mount.as_owner &= inner.uid == around.uid && inner.gid == around.gid;
    if (outer->kind == MOUNT_WRITE && outer->as_owner && !mount.as_owner && host_lets_write(path))
        return fail(err, ERR_TOOL_FAILED,
                    "%s is mounted inside %s, and has another owner or group than that", path,
                    outer->path);
    return add(covering, mount, err);
}

static int compare_mounts(const void *a, const void *b) {
    return names_compare(((const struct mount *)a)->path, ((const struct mount *)b)->path);
}

bool rehearsal_cover_mounts(struct plan *rehearsal, struct error *err) {
    scoped(covering) struct covering covering = { .rehearsal = rehearsal };
    if (!list_mount_points(&covering, err))
        return false;
    for (size_t i = 0; i < rehearsal->base->mount_count; i++)
        if (!add(&covering, rehearsal->base->mounts[i], err))
            return false;
    for (size_t i = 0; host_is_privileged() && i < covering.mount_points.count; i++)
        if (!add_submount(&covering, covering.mount_points.items[i], err))
            return false;
    qsort(rehearsal->mounts, rehearsal->mount_count, sizeof *rehearsal->mounts, compare_mounts);
    for (size_t i = 0, roots = 0; i < rehearsal->mount_count; i++)
        if (rehearsal->mounts[i].kind == MOUNT_OVERLAY)
            rehearsal->mounts[i].target = arena_format(&rehearsal->arena, "%zu", roots++);
    return true;
}
