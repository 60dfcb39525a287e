#include "sandbox/rehearsal/mount_points.h"

#include "common/files.h"
#include "sandbox/plan/names.h"

#include <fcntl.h>
#include <stdlib.h>

#define MOUNT_POINT_COLUMN 4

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

/* The type follows a lone dash. */
static bool is_remote(struct arena *arena, struct slice line) {
    struct slice field;
    while (slice_split(&line, ' ', &field) && !slice_is(field, "-"))
        continue;
    return slice_split(&line, ' ', &field) &&
           names_match(arena_copy(arena, field), "nfs* cifs smb* fuse* autofs ceph 9p afs lustre");
}

bool mount_points_list(struct strings *points, struct strings *remote, struct arena *arena,
                       struct error *err) {
    scoped(buffer) struct buffer text = { 0 };
    if (!file_read(AT_FDCWD, "/proc/self/mountinfo", MiB(16), &text))
        return fail(err, ERR_IO, "cannot list this host's mounts: %m");
    for (struct slice rest = buffer_slice(&text), line; slice_split(&rest, '\n', &line);) {
        struct slice field = { 0 };
        for (int column = 0; column <= MOUNT_POINT_COLUMN; column++)
            slice_split(&line, ' ', &field);
        strings_add(points, arena, unescaped(arena, field));
        if (remote && is_remote(arena, line))
            strings_add(remote, arena, points->items[points->count - 1]);
    }
    return true;
}

static bool lies_beneath(const char *path, const char *folder) {
    return path_is_within(path, folder) && strcmp(path, folder) != 0;
}

const char *mount_point_beneath(struct strings points, const char *folder) {
    for (size_t i = 0; i < points.count; i++)
        if (lies_beneath(points.items[i], folder))
            return points.items[i];
    return NULL;
}

static int compare_mounts(const void *a, const void *b) {
    return names_compare(((const struct mount *)a)->path, ((const struct mount *)b)->path);
}

void mounts_settle(struct plan *plan) {
    qsort(plan->mounts, plan->mount_count, sizeof *plan->mounts, compare_mounts);
    for (size_t i = 0, roots = 0; i < plan->mount_count; i++)
        if (plan->mounts[i].kind == MOUNT_OVERLAY)
            plan->mounts[i].target = arena_format(&plan->arena, "%zu", roots++);
}
