/* step.h: the parts of an apply or an undo, which engine.c puts in order. Undo is an apply with
 * the two sides of every change exchanged. */
#pragma once
#include "worker/stage/journal.h"
#include "worker/stage/manifest.h"

#define STEP_KEPT_FOLDER "kept" /* in work/: the old content of change N is kept/N */

struct act {
    const struct ground *ground;
    struct manifest manifest;
    struct journal journal;
    struct error *err;
};

/* One change, as an act sees it. */
struct step {
    struct act *act;
    size_t index;
    const struct change *change;
    bool is_undo;
    const struct inode *from, *to;
    int root;
};

struct step step_at(struct act *act, size_t index);
/* The index after the last change that lies within this one's swap. */
size_t step_end(const struct step *swap);
/* Where `step` is while `swap`, which it is or lies within, has its temporary name. The caller
 * frees it. */
char *step_aside_path(const struct step *swap, const struct step *step);
/* Both yield false. The second explains errno, which may mean that the step is stale. */
bool step_is_stale(const struct step *step, const char *how);
bool step_fail(const struct step *step, const char *verb);

/* check.c: whether the real entry is what the step starts from. */
MUST_USE bool step_check(const struct step *step);
/* The same, once we may have moved it, or another of its names. */
MUST_USE bool step_check_again(const struct step *step, const char *path);
/* The same, but not what is in it. */
MUST_USE bool step_check_entry(const struct step *step);

/* build.c */
MUST_USE bool step_keep(const struct step *step);          /* for undo */
MUST_USE bool step_build(const struct step *swap);         /* under its temporary name */
MUST_USE bool step_mark_in_place(const struct step *step); /* the next two keep to that inode */
MUST_USE bool step_adjust(const struct step *step);
MUST_USE bool step_readjust(const struct step *step);

/* swap.c: the last three can be repeated. */
MUST_USE bool step_swap(const struct step *swap);
MUST_USE bool step_swap_back(const struct step *swap);
MUST_USE bool step_remove_aside(const struct step *swap);
MUST_USE bool step_remove_unmoved(const struct step *swap);
