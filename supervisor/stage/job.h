/* job.h: one act of a stage worker, on the changes in one rehearsal's folder. Each job has a
 * process of its own. Jobs on one folder, and jobs that write where their roots overlap, run in the
 * order that they were asked for. None can be cancelled. */
#pragma once
#include "supervisor/crypto.h"

struct stage_order {
    enum stage_action action;
    const char *folder;

    /* To capture. */
    uint64_t began_ns;         /* Unix time: a real file that changed since then is stale already */
    bool will_be_applied;      /* else that, and what cannot be applied, is a note and no error */
    struct slice secrets;      /* to mask in diffs and names; each ends with NUL */
    const char *masked_fields; /* likewise; each followed by a line end */
    uint64_t max_staged_bytes; /* ERR_TOO_LARGE beyond this, or MAX_STAGED_CHANGES */

    /* To apply or undo. */
    struct digest changes; /* as captured: nothing else is applied */
    bool keeps_undo;       /* apply first copies what it will replace or delete */
};

struct stage_report {
    struct error failure; /* ERR_NONE; after any other, the real files are as they were before */
    bool is_applied;      /* after apply, undo or recover: whether the changes now stand */

    /* After a capture. */
    uint64_t created, modified, deleted;
    uint64_t staged_bytes, undo_bytes; /* what work/ holds now, and what undo would keep */
    struct digest changes;
    /* JSON arrays, by path, of {path, kind ("create", "modify" or "delete"), type ("file",
     * "directory", "symlink" or "special")} with, where they apply, size, old_size, mode and
     * old_mode (as "0644") and `also` (what else changes, as a phrase). Only `detailed` has diff,
     * diff_omitted (why), target and old_target. At most MAX_CHANGE_LIST_BYTES. */
    struct slice outline, detailed;
    const char *notes; /* where the preview or an undo falls short; each ends with a line end */
    bool is_doubtful;  /* the preview does */
};

/* `done` runs once, from the loop, and borrows the report. If a worker dies while it applies or
 * undoes, others recover until one has, and only then is the true outcome reported. If none
 * can for about a minute, that is ERR_OUTCOME_UNKNOWN, and the real files may be half changed. */
void stage_job_start(const struct stage_order *order,
                     void (*done)(void *owner, const struct stage_report *report), void *owner);
size_t stage_jobs_count(void);
