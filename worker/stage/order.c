#include "worker/stage/order.h"

#include "worker/stage/account.h"
#include "worker/stage/caveats.h"
#include "worker/stage/engine.h"
#include "worker/stage/journal.h"
#include "worker/stage/layers.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

static void add_report(struct message_stage_report report, struct buffer *frame) {
    message_write(&(struct message){ MSG_STAGE_REPORT, .stage_report = report }, frame);
}

void order_report_failure(const struct error *failure, struct buffer *frame) {
    add_report((struct message_stage_report){ failure->code, .message = failure->message }, frame);
}

/* Nothing is synced: what a power cut damages fails its digest, and an apply syncs first. */
static bool capture(const struct ground *ground, const struct message_stage_order *order,
                    struct buffer *frame, struct error *err) {
    scoped(mask) struct mask mask = { 0 };
    scoped(manifest) struct manifest manifest = { 0 };
    scoped(buffer) struct buffer notes = { 0 };
    scoped(account) struct account account = { 0 };
    struct naming naming = { ground, &mask };
    uint64_t staged_bytes = 0;
    bool is_doubtful = false;
    mask_add_secrets(&mask, order->secrets);
    mask.fields = (struct hidden_fields){ order->masked_fields, .ends_at_line_end = true };
    if (!layers_read(&naming, order, &manifest, &staged_bytes, err) ||
        !caveats_find(&manifest, order, &notes, &is_doubtful, err) ||
        !account_write(&manifest, &naming, &account, err))
        return false;
    if (order->will_be_applied && !(manifest_save(&manifest, ground->work, err) &&
                                    journal_create(ground->work, manifest.count, err)))
        return false;
    add_report((struct message_stage_report){ .created = account.created,
                                              .modified = account.modified,
                                              .deleted = account.deleted,
                                              .staged_bytes = staged_bytes,
                                              .undo_bytes = account.undo_bytes,
                                              .changes = content_digest_slice(&manifest.digest),
                                              .outline = buffer_slice(&account.outline),
                                              .detailed = buffer_slice(&account.detailed),
                                              .notes = buffer_text(&notes),
                                              .is_doubtful = is_doubtful },
               frame);
    return true;
}

static bool discard(int work, struct buffer *frame, struct error *err) {
    scoped(arena) struct arena arena = { 0 };
    struct strings names = { 0 };
    bool is_going_well = beneath_list(work, ".", &arena, &names);
    for (size_t i = 0; is_going_well && i < names.count; i++)
        is_going_well = beneath_remove(work, names.items[i]);
    if (!is_going_well)
        return fail(err, ERR_IO, "cannot remove what a dry run left: %m");
    add_report((struct message_stage_report){ 0 }, frame);
    return true;
}

static bool change_real_files(const struct ground *ground, const struct message_stage_order *order,
                              struct buffer *frame, struct error *err) {
    bool is_applied = false;
    *err = (struct error){ 0 };
    if (!engine_run(ground, order, &is_applied, err))
        return false;
    add_report((struct message_stage_report){ err->code, err->message, .is_applied = is_applied },
               frame);
    return true;
}

bool order_carry_out(const struct ground *ground, const struct message_stage_order *order,
                     struct buffer *frame, struct error *err) {
    /* A worker of a supervisor that was killed may not be dead yet. */
    scoped(fd) int lock = beneath_open(ground->work, ".", O_RDONLY | O_DIRECTORY);
    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        return fail(err, ERR_IO, "cannot lock the staged changes: %m");
    if (order->action != STAGE_CAPTURE && order->action != STAGE_DISCARD)
        return change_real_files(ground, order, frame, err);
    if (!(order->action == STAGE_CAPTURE ? capture(ground, order, frame, err)
                                         : discard(ground->work, frame, err)))
        order_report_failure(err, frame);
    return true;
}
