#include "worker/stage/caveats.h"

#include <time.h>
#include <unistd.h>

#define MAX_NOTES 20
#define OVERFLOW_ID 65534 /* how an owner reads that has no id here */

struct review {
    const struct message_stage_order *order;
    uint64_t now_ns;
    struct buffer *notes;
    size_t note_count;
    bool is_doubtful;
};

static void note(struct review *review, const struct change *change, const char *what) {
    if (++review->note_count <= MAX_NOTES)
        buffer_format(review->notes, "%.600s %s.\n", change->shown, what);
}

static void doubt(struct review *review, const struct change *change, const char *what) {
    review->is_doubtful = true;
    note(review, change, what);
}

static const char *obstacle_in(const struct change *change) {
    const struct inode *before = &change->before, *after = &change->after;
    if (change->means == CHANGE_NOTHING)
        return NULL;
    if (after->is_lost)
        return S_ISREG(after->mode) ? "cannot be read, and so cannot be applied"
                                    : "is a FIFO, a socket or a device, which is never applied";
    if (change_is_swapped(change))
        return inode_set_id_bits(after) ? "has a set-id bit, which is never applied" : NULL;
    if (before->mode != after->mode && (inode_set_id_bits(before) || inode_set_id_bits(after)))
        return "has a set-id bit, so a change of its mode is never applied";
    return NULL;
}

/* A time in the future was written by another clock, and says nothing. */
static bool has_changed_meanwhile(const struct review *review, const struct inode *real) {
    return real->mode && real->ctime_ns >= review->order->began_ns &&
           real->ctime_ns <= review->now_ns;
}

static void note_links(struct review *review, const struct change *change) {
    const struct inode *before = &change->before, *after = &change->after;
    if (!after->mode || S_ISDIR(after->mode))
        return;
    if (after->links > 1)
        doubt(review, change,
              "is a hard link that the command made; staged changes make it a separate copy");
    if (before->links > 1 && !S_ISDIR(before->mode))
        doubt(review, change,
              "has other hard links, which a real run might change too; staged changes part it "
              "from them");
}

static bool has_foreign_owner(const struct inode *inode) {
    return (inode->uid == OVERFLOW_ID && geteuid() != OVERFLOW_ID) ||
           (inode->gid == OVERFLOW_ID && getegid() != OVERFLOW_ID);
}

static void note_losses(struct review *review, const struct change *change) {
    if (change->before.is_lost)
        note(review, change, "is a special or unreadable file, which undo cannot bring back");
    else if (inode_set_id_bits(&change->before))
        note(review, change, "has a set-id bit, which undo cannot bring back");
    else if (has_foreign_owner(&change->before))
        note(review, change, "has an owner or group that undo may be unable to give back");
}

static bool review_change(struct review *review, const struct change *change, struct error *err) {
    bool will_be_applied = review->order->will_be_applied;
    if (has_changed_meanwhile(review, &change->before)) {
        if (will_be_applied)
            return fail(err, ERR_APPROVAL_STALE,
                        "%.500s changed during the dry run; call again, or declare `apply: rerun` "
                        "for files that never rest",
                        change->shown);
        doubt(review, change, "changed during the dry run, so what is shown of it may be wrong");
    }
    const char *obstacle = obstacle_in(change);
    if (obstacle && will_be_applied)
        return fail(err, ERR_TOOL_FAILED,
                    "%.500s %s; with `apply: rerun` in its declaration, the tool runs for real",
                    change->shown, obstacle);
    if (obstacle)
        doubt(review, change, obstacle);
    if (change_is_swapped(change))
        note_links(review, change);
    if (change_is_swapped(change) && will_be_applied)
        note_losses(review, change);
    return true;
}

bool caveats_find(const struct manifest *manifest, const struct message_stage_order *order,
                  struct buffer *notes, bool *is_doubtful, struct error *err) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct review review = { order, (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec,
                             .notes = notes };
    for (size_t i = 0; i < manifest->count; i++)
        if (!review_change(&review, &manifest->changes[i], err))
            return false;
    if (review.note_count > MAX_NOTES)
        buffer_format(notes, "There are %zu more such notes.\n", review.note_count - MAX_NOTES);
    *is_doubtful = review.is_doubtful;
    return true;
}
