/* ground.h: the real folders beneath a rehearsal, and the rights that its tool had there. It is
 * kept with the changes, which may be applied or undone after the tool's declaration is gone. */
#pragma once
#include "common/arena.h"
#include "common/error.h"

/* A write path, or a mount beneath one, with an overlay of its own. */
struct ground_root {
    const char *path;
    int fd; /* after ground_enter: the folder, as the tool would see it without the overlay */
};

struct ground {
    struct arena arena;
    struct ground_root *roots;
    size_t root_count;
    int work; /* after ground_enter: the rehearsal's work/ */
    /* The roots again, and what is hidden or read-only in them. */
    struct ground_place *places;
    size_t place_count;
};

/* `folder` is the rehearsal's. */
MUST_USE bool ground_read(const char *folder, struct ground *ground, struct error *err);

/* For the stage worker, in place of confine_worker, after confine_spawn. It is left with work/ and,
 * if `with_roots`, the roots: with what the tool's sandbox hides or keeps read-only there still so,
 * and with owners mapped as they were for the tool, so that they read the same in a root and in its
 * upper layer. It has the tool's uid, only the capabilities that files of mixed owners need, and no
 * way to make a set-id file or a device. A root that is no longer the same folder, or is reached
 * through a link, is ERR_APPROVAL_STALE. `ground` is zeroed, or read already.
 *
 * The descriptors are open for reading. Only fchmod can set a set-gid bit, and only on a folder;
 * mmap is never MAP_SHARED; there is no /proc, and no ioctl. */
MUST_USE bool ground_enter(const char *folder, struct ground *ground, bool with_roots,
                           struct error *err);
void drop_ground(struct ground *ground);
