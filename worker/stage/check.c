#include "worker/stage/step.h"

#include <errno.h>

/* Undo goes by content alone, since undoing a later change leaves another inode; and by whole
 * seconds, since the real file system may have kept no more of the time that it was given. */
static bool is_same_file(const struct step *step, const struct inode *found, bool is_untouched) {
    const struct inode *expected = step->from;
    bool was_not_read = S_ISREG(expected->mode) && expected->digest.size == 0;
    if (was_not_read ? found->size != expected->size : !inode_has_content_of(found, expected))
        return false;
    if (step->is_undo)
        return found->mtime_s == expected->mtime_s;
    return found->number == expected->number && inode_has_mtime_of(found, expected) &&
           (!is_untouched || found->ctime_ns == expected->ctime_ns);
}

/* `is_untouched`: by us. A rename changes a file's ctime, and that of its other names. */
static bool check_entry(const struct step *step, const char *path, bool is_untouched) {
    scoped(arena) struct arena arena = { 0 };
    const struct inode *expected = step->from;
    struct inode found;
    if (!inode_read(step->root, path, expected->digest.size ? expected->size : 0, &arena, &found))
        return step_fail(step, "check");
    if (!found.mode != !expected->mode)
        return step_is_stale(step, found.mode ? "has been created" : "has been removed");
    if (!found.mode)
        return true;
    bool is_same = inode_has_attributes_of(&found, expected) &&
                   (S_ISDIR(found.mode) || is_same_file(step, &found, is_untouched));
    return is_same || step_is_stale(step, "has changed");
}

/* A count is enough: each entry that should be there is checked by its own step. */
static bool check_for_newcomers(const struct step *step, const char *path) {
    scoped(arena) struct arena arena = { 0 };
    struct strings names = { 0 };
    if (!beneath_list(step->root, path, &arena, &names) && errno != E2BIG)
        return step_fail(step, "list");
    return names.count <= step->from->entries || step_is_stale(step, "has gained an entry");
}

static bool check(const struct step *step, const char *path, bool is_untouched) {
    const struct change *change = step->change;
    bool is_within_nothing = change->means == CHANGE_WITH_SWAP && !step->from->mode;
    bool is_left_alone = step->is_undo && (change->means == CHANGE_NOTHING ||
                                           (!step->from->mode && !step->to->mode));
    if (is_within_nothing || is_left_alone)
        return true;
    bool is_emptied =
        step->is_undo ? change_is_swapped(change) && S_ISDIR(step->from->mode) : change->is_emptied;
    return check_entry(step, path, is_untouched) &&
           (!is_emptied || check_for_newcomers(step, path));
}

bool step_check(const struct step *step) {
    return check(step, step->change->path, true);
}

bool step_check_again(const struct step *step, const char *path) {
    return check(step, path, false);
}

bool step_check_entry(const struct step *step) {
    return check_entry(step, step->change->path, false);
}
