#include "worker/stage/step.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The journal's mark for a swap is the inode number of what was built, which tells the new entry
 * from the old whichever name each has. Where nothing was built, it is 0 or this: */
#define LEFT_UNMOVED 1

static uint64_t *mark_of(const struct step *swap) {
    return &swap->act->journal.marks[swap->index];
}

/* A swap's two names, in their folder. */
struct pair {
    struct spot real;
    char *aside_path;
    const char *aside;
};

static struct pair pair_of(const struct step *swap) {
    struct pair pair = { beneath_find(swap->root, swap->change->path),
                         .aside_path = step_aside_path(swap, swap) };
    pair.aside = pair.aside_path + (pair.real.name - swap->change->path);
    return pair;
}

static void drop_pair(struct pair *pair) {
    drop_spot(&pair->real);
    drop_memory(&pair->aside_path);
}

/* Moves what is at the real name aside, what is aside to the real name, or both at once. */
static bool move(const struct pair *pair, bool real_exists, bool aside_exists) {
    const char *source = real_exists ? pair->real.name : pair->aside;
    const char *destination = real_exists ? pair->aside : pair->real.name;
    return renameat2(pair->real.folder, source, pair->real.folder, destination,
                     real_exists && aside_exists ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0;
}

static bool fail_to_move(const struct step *swap) {
    if (errno == EEXIST)
        return step_is_stale(swap, "has been created");
    if (errno == EINVAL)
        return fail(swap->act->err, ERR_TOOL_FAILED,
                    "the file system of %.500s cannot exchange two names, as staged changes need; "
                    "with `apply: rerun` in its declaration, the tool runs for real",
                    swap->change->shown);
    return step_fail(swap, "move");
}

static bool check_again(const struct step *swap, bool is_aside) {
    for (size_t i = swap->index, end = step_end(swap); i < end; i++) {
        struct step step = step_at(swap->act, i);
        scoped(memory) char *aside = step_aside_path(swap, &step);
        if (!step_check_again(&step, is_aside ? aside : step.change->path))
            return false;
    }
    return true;
}

bool step_swap(const struct step *swap) {
    if (!swap->from->mode && !swap->to->mode)
        return true;
    scoped(pair) struct pair pair = pair_of(swap);
    if (pair.real.folder >= 0 && move(&pair, swap->from->mode, swap->to->mode))
        return !swap->from->mode || check_again(swap, true);
    /* On a full disk a folder may have no room for a temporary name, but deleting must work. */
    if (swap->to->mode || (errno != ENOSPC && errno != EDQUOT))
        return fail_to_move(swap);
    *mark_of(swap) = LEFT_UNMOVED;
    return check_again(swap, false);
}

/* 0 if there is no such entry. */
static bool find_number(const struct pair *pair, const char *name, uint64_t *number) {
    struct stat status = { 0 };
    bool is_known =
        fstatat(pair->real.folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno == ENOENT;
    *number = status.st_ino;
    return is_known;
}

/* What keeps a temporary name is removed, and this was never to be. */
static bool rescue_old(const struct step *swap, const struct pair *pair) {
    scoped(memory) char *name = text_format("%s.old", pair->aside);
    if (renameat2(pair->real.folder, pair->aside, pair->real.folder, name, RENAME_NOREPLACE) < 0)
        return false;
    fprintf(stderr, "another program has taken the name %s; the old entry is beside it, as %s\n",
            swap->change->shown, name);
    return true;
}

/* Whatever someone else has since put at the real name stays there. */
static bool put_back(const struct step *swap, const struct pair *pair) {
    uint64_t real, aside;
    if (!find_number(pair, pair->real.name, &real) || !find_number(pair, pair->aside, &aside))
        return false;
    if (swap->to->mode && real == *mark_of(swap))
        return move(pair, true, swap->from->mode);
    bool old_is_aside = aside && !(swap->to->mode && aside == *mark_of(swap));
    return !old_is_aside || move(pair, false, true) || (errno == EEXIST && rescue_old(swap, pair));
}

bool step_swap_back(const struct step *swap) {
    scoped(pair) struct pair pair = pair_of(swap);
    return (pair.real.folder >= 0 && put_back(swap, &pair)) || beneath_way_is_gone() ||
           step_fail(swap, "put back");
}

bool step_remove_aside(const struct step *swap) {
    scoped(pair) struct pair pair = pair_of(swap);
    return (pair.real.folder < 0 ? beneath_way_is_gone()
                                 : beneath_remove(pair.real.folder, pair.aside)) ||
           step_fail(swap, "remove the temporary name of");
}

/* Others can still reach these, so only what is as it was checked is removed. */
static bool remove_if_unchanged(const struct step *step) {
    if (!step->from->mode)
        return true;
    if (!step_check_entry(step))
        return step->act->err->code == ERR_APPROVAL_STALE;
    scoped(spot) struct spot spot = beneath_find(step->root, step->change->path);
    int flags = S_ISDIR(step->from->mode) ? AT_REMOVEDIR : 0;
    return (spot.folder >= 0 && unlinkat(spot.folder, spot.name, flags) == 0) ||
           errno == ENOTEMPTY || beneath_way_is_gone() || step_fail(step, "remove");
}

bool step_remove_unmoved(const struct step *swap) {
    if (swap->to->mode || *mark_of(swap) != LEFT_UNMOVED)
        return true;
    for (size_t i = step_end(swap); i-- > swap->index;) {
        struct step step = step_at(swap->act, i);
        if (!remove_if_unchanged(&step))
            return false;
    }
    return true;
}
