#include "worker/stage/engine.h"

#include "worker/stage/step.h"

#include <unistd.h>

#define SWAPS (1U << CHANGE_BY_SWAP)
#define IN_PLACE (1U << CHANGE_IN_PLACE)
#define ALL ((1U << CHANGE_MEANS_COUNT) - 1)

static void drop_act(struct act *act) {
    drop_manifest(&act->manifest);
    drop_journal(&act->journal);
}

static bool run_at(struct act *act, size_t index, unsigned which,
                   bool (*run)(const struct step *)) {
    struct step step = step_at(act, index);
    return !(which & 1U << step.change->means) || run(&step);
}

static bool each(struct act *act, unsigned which, bool (*run)(const struct step *)) {
    for (size_t i = 0; i < act->manifest.count; i++)
        if (!run_at(act, i, which, run))
            return false;
    return true;
}

static bool each_in_reverse(struct act *act, unsigned which, bool (*run)(const struct step *)) {
    for (size_t i = act->manifest.count; i-- > 0;)
        if (!run_at(act, i, which, run))
            return false;
    return true;
}

static bool sync_disk_of(int folder) {
    scoped(fd) int fd = beneath_open(folder, ".", O_RDONLY | O_DIRECTORY);
    return fd >= 0 && syncfs(fd) == 0;
}

/* One sync for each root that changes, however many files do. */
static bool sync_roots(struct act *act) {
    for (size_t i = 0; i < act->manifest.count; i++) {
        struct step step = step_at(act, i);
        bool is_first = i == 0 || step.change[-1].root != step.change->root;
        if (is_first && !sync_disk_of(step.root))
            return step_fail(&step, "sync the disk of");
    }
    return true;
}

/* What the last phase did is on disk before the journal moves on. */
static bool advance(struct act *act, enum journal_phase phase) {
    return sync_roots(act) && journal_enter(&act->journal, phase, act->err);
}

static bool keep_for_undo(struct act *act) {
    if (mkdirat(act->ground->work, STEP_KEPT_FOLDER, S_IRWXU) < 0)
        return fail(act->err, ERR_TOOL_FAILED, "cannot keep copies for undo: %m");
    return each(act, ALL, step_keep);
}

static bool sync_work(struct act *act) {
    return sync_disk_of(act->ground->work) ||
           fail(act->err, ERR_TOOL_FAILED, "cannot sync the state folder: %m");
}

/* They are checked just before, since taking them back would overwrite another's change. */
static bool adjust(struct act *act) {
    bool is_needed = false;
    for (size_t i = 0; i < act->manifest.count; i++)
        is_needed |= act->manifest.changes[i].means == CHANGE_IN_PLACE;
    return !is_needed || (each(act, IN_PLACE, step_check_entry) &&
                          journal_enter(&act->journal, JOURNAL_ADJUSTING, act->err) &&
                          each(act, IN_PLACE, step_adjust));
}

static bool commit(struct act *act, bool keeps_undo) {
    return each(act, ALL, step_check) && each(act, IN_PLACE, step_mark_in_place) &&
           (!keeps_undo || keep_for_undo(act)) && sync_work(act) &&
           journal_enter(&act->journal, JOURNAL_BUILDING, act->err) &&
           each(act, SWAPS, step_build) && advance(act, JOURNAL_SWAPPING) &&
           each(act, SWAPS, step_swap) && adjust(act) && advance(act, JOURNAL_COMMITTED);
}

static bool take_back(struct act *act) {
    enum journal_phase phase = act->journal.phase;
    if (phase == JOURNAL_ADJUSTING && !each_in_reverse(act, IN_PLACE, step_readjust))
        return false;
    /* The marks must be out of use before the inodes that they name are freed. */
    if (phase >= JOURNAL_SWAPPING &&
        !(each_in_reverse(act, SWAPS, step_swap_back) && advance(act, JOURNAL_BUILDING)))
        return false;
    return each(act, SWAPS, step_remove_aside) && advance(act, JOURNAL_AT_REST);
}

/* The commit is written again, in case it was its sync that failed. */
static bool finish(struct act *act) {
    if (!journal_enter(&act->journal, JOURNAL_COMMITTED, act->err) ||
        !each(act, SWAPS, step_remove_aside) || !each(act, SWAPS, step_remove_unmoved))
        return false;
    act->journal.standing++;
    return advance(act, JOURNAL_AT_REST);
}

/* Goes by the journal on disk alone, so the end of every act is also a recovery. */
static bool settle(struct act *act) {
    struct journal *journal = &act->journal;
    if (!journal_load(act->ground->work, act->manifest.count, journal, act->err))
        return false;
    if (journal->phase != JOURNAL_AT_REST &&
        !(journal->phase == JOURNAL_COMMITTED ? finish(act) : take_back(act)))
        return false;
    /* What this leaves goes when work/ is discarded. */
    beneath_remove(act->ground->work,
                   journal->standing == JOURNAL_APPLIED ? MANIFEST_LAYERS : STEP_KEPT_FOLDER);
    return true;
}

static bool load(struct act *act, const struct message_stage_order *order) {
    if (!manifest_load(&act->manifest, act->ground, act->err))
        return false;
    if (order->action != STAGE_RECOVER &&
        !slice_equal(order->changes, content_digest_slice(&act->manifest.digest)))
        return fail(act->err, ERR_APPROVAL_STALE,
                    "the staged changes are not those that were previewed");
    return journal_load(act->ground->work, act->manifest.count, &act->journal, act->err);
}

/* False if it is left unsettled. */
static bool carry_out(struct act *act, const struct message_stage_order *order,
                      struct error *failure) {
    bool is_apply = order->action == STAGE_APPLY;
    enum journal_standing start = is_apply ? JOURNAL_STAGED : JOURNAL_APPLIED;
    if (act->journal.standing != start) {
        error_set(failure, NULL, ERR_INVALID_REQUEST, "these changes %s",
                  is_apply ? "have been applied before" : "do not stand, so cannot be undone");
        return true;
    }
    struct error why = { 0 };
    if (!commit(act, is_apply && order->keeps_undo))
        why = *act->err;
    if (!settle(act))
        return false;
    if (act->journal.standing == start)
        error_set(failure, NULL, why.code, "%s; nothing was changed", why.message);
    return true;
}

bool engine_run(const struct ground *ground, const struct message_stage_order *order,
                bool *is_applied, struct error *failure) {
    struct error err;
    scoped(act) struct act act = { ground, .journal.fd = -1, .err = &err };
    if (!load(&act, order)) {
        *failure = err;
        return true;
    }
    if (!settle(&act) || (order->action != STAGE_RECOVER && !carry_out(&act, order, failure))) {
        *failure = err;
        return false;
    }
    *is_applied = act.journal.standing == JOURNAL_APPLIED;
    return true;
}
