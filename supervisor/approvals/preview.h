/* preview.h: what a call would do. The command is rehearsed, and a stage worker captures what it
 * changed; or else the tool's own `preview` command is; or nothing runs, if its backend cannot
 * rehearse it. */
#pragma once
#include "supervisor/approvals/approval.h"
#include "supervisor/approvals/folder.h"
#include "supervisor/backends/errand.h"

struct preview {
    char id[APPROVAL_ID_SIZE]; /* of its folder */
    /* Once it is done. If `dossier.outcome` is an error, that is all there is. */
    struct dossier dossier;
    bool error_is_ours; /* and so quotes nothing that the command printed */
    const char *summary;
    bool is_staged, has_changes;
    char changes[DIGEST_HEX_SIZE];
    uint64_t staged_bytes, undo_bytes, undo_ms;
    bool folder_is_kept; /* set it when an approval has taken the folder over */

    struct arena arena;
    struct registry *registry;
    struct tool *tool;
    const struct prepared_call *prepared;
    bool is_for_approval, is_capturing;
    struct errand errand;
    struct trace trace;
    uint64_t room, free_bytes_before;
    ev_timer disk_watch;
    struct buffer outline, detailed;
    void (*done)(void *owner);
    void *owner;
};

/* For an approval, `id` is its own; for a mere dry run, NULL. `*made` is set before `done`,
 * which may run before this returns. `prepared` is borrowed until the preview is dropped. */
void preview_start(struct preview **made, struct call *call, const struct prepared_call *prepared,
                   const char *id, void (*done)(void *owner), void *owner);
/* Stops it, if need be, and removes its folder. */
void drop_preview(struct preview **pointer);
/* Otherwise a preview holds nothing but what the caller and the operator wrote. */
bool preview_runs_a_command(const struct tool *tool);
