#include "worker/stage/step.h"

#include <errno.h>

static char *kept_path(const struct step *step) {
    return text_format(STEP_KEPT_FOLDER "/%zu", step->index);
}

static bool has_digest(const struct inode *inode, const struct content_digest *digest) {
    return inode->digest.size == 0 || slice_equal(inode->digest, content_digest_slice(digest));
}

bool step_keep(const struct step *step) {
    if (!change_displaces_a_file(step->change))
        return true;
    scoped(fd) int file = beneath_open(step->root, step->change->path, O_RDONLY);
    if (file < 0)
        return step_fail(step, "read");
    scoped(memory) char *path = kept_path(step);
    scoped(fd) int copy = beneath_open(step->act->ground->work, path, O_WRONLY | O_CREAT | O_EXCL);
    struct content_digest digest;
    if (copy < 0 || !content_read(file, step->from->size, copy, &digest))
        return step_fail(step, "keep, in the state folder, a copy for undo of");
    return has_digest(step->from, &digest) || step_is_stale(step, "has changed");
}

/* An apply does what was previewed or nothing. An undo gives back as much as it may. */
static bool put_attributes(const struct step *step, int fd) {
    const struct inode *wanted = step->to;
    bool keeps_time = step->change->means == CHANGE_IN_PLACE && S_ISDIR(wanted->mode);
    struct stat status;
    if (!inode_put_attributes(fd, wanted) || (!keeps_time && !inode_put_mtime(fd, wanted)) ||
        fstat(fd, &status) < 0)
        return step_fail(step, "set the attributes of");
    return step->is_undo ||
           (status.st_mode == wanted->mode && status.st_uid == wanted->uid &&
            status.st_gid == wanted->gid) ||
           fail(step->act->err, ERR_TOOL_FAILED,
                "cannot give %.500s the owner and mode that it had in the dry run; with `apply: "
                "rerun` in its declaration, the tool runs for real",
                step->change->shown);
}

static bool fail_on_copy(const struct step *step) {
    return fail(step->act->err, ERR_APPROVAL_STALE,
                "the copy of %.500s in the state folder is missing or not as it was written",
                step->change->shown);
}

static bool make_file(const struct step *step, const struct spot *spot) {
    scoped(memory) char *path = step->is_undo
                                    ? kept_path(step)
                                    : manifest_staged_path(step->change->root, step->change->path);
    scoped(fd) int source = beneath_open(step->act->ground->work, path, O_RDONLY);
    if (source < 0)
        return fail_on_copy(step);
    scoped(fd) int file = beneath_open(spot->folder, spot->name, O_WRONLY | O_CREAT | O_EXCL);
    struct content_digest digest;
    if (file < 0 || !content_read(source, step->to->size, file, &digest))
        return step_fail(step, "write");
    return has_digest(step->to, &digest) ? put_attributes(step, file) : fail_on_copy(step);
}

static bool make_entry(const struct step *step, const char *path) {
    scoped(spot) struct spot spot = beneath_find(step->root, path);
    if (spot.folder >= 0 && S_ISREG(step->to->mode))
        return make_file(step, &spot);
    return (spot.folder >= 0 &&
            (S_ISLNK(step->to->mode) ? inode_make_link(&spot, step->to)
                                     : mkdirat(spot.folder, spot.name, S_IRWXU) == 0)) ||
           step_fail(step, "make");
}

static bool put_attributes_at(const struct step *step, const char *path) {
    scoped(fd) int fd = beneath_open(step->root, path, O_RDONLY);
    return fd >= 0 ? put_attributes(step, fd) : step_fail(step, "open");
}

static bool mark_with_inode(const struct step *step, const char *path) {
    scoped(spot) struct spot spot = beneath_find(step->root, path);
    struct stat status;
    if (spot.folder < 0 || fstatat(spot.folder, spot.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return step_fail(step, "find");
    step->act->journal.marks[step->index] = status.st_ino;
    return true;
}

/* Folders get their attributes last, since filling them changes their times. */
bool step_build(const struct step *swap) {
    swap->act->journal.marks[swap->index] = 0;
    if (!swap->to->mode)
        return true;
    size_t end = step_end(swap);
    for (size_t i = swap->index; i < end; i++) {
        struct step step = step_at(swap->act, i);
        scoped(memory) char *path = step_aside_path(swap, &step);
        if (step.to->mode && !make_entry(&step, path))
            return false;
    }
    for (size_t i = end; i-- > swap->index;) {
        struct step step = step_at(swap->act, i);
        scoped(memory) char *path = step_aside_path(swap, &step);
        if (S_ISDIR(step.to->mode) && !put_attributes_at(&step, path))
            return false;
    }
    scoped(memory) char *path = step_aside_path(swap, swap);
    return mark_with_inode(swap, path);
}

bool step_mark_in_place(const struct step *step) {
    return mark_with_inode(step, step->change->path);
}

/* -1 with ENOENT if another entry has taken the place of the one that was marked. */
static int open_marked(const struct step *step) {
    scoped(fd) int fd = beneath_open(step->root, step->change->path, O_RDONLY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = ENOENT;
    return status.st_ino == step->act->journal.marks[step->index] ? take_fd(&fd) : -1;
}

bool step_adjust(const struct step *step) {
    scoped(fd) int fd = open_marked(step);
    return fd >= 0 ? put_attributes(step, fd) : step_fail(step, "open");
}

bool step_readjust(const struct step *step) {
    scoped(fd) int fd = open_marked(step);
    if (fd < 0)
        return beneath_way_is_gone() || step_fail(step, "open");
    struct step back = *step;
    back.to = step->from;
    back.is_undo = true;
    return put_attributes(&back, fd);
}
