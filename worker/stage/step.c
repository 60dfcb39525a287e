#include "worker/stage/step.h"

#include "common/text.h"

#define NAME_DIGEST_BYTES 6

struct step step_at(struct act *act, size_t index) {
    static const struct inode nothing = { .target = "" };
    const struct change *change = &act->manifest.changes[index];
    bool is_undo = act->journal.standing != JOURNAL_STAGED;
    const struct inode *restored = change->before.is_lost ? &nothing : &change->before;
    return (struct step){ .act = act,
                          .index = index,
                          .change = change,
                          .is_undo = is_undo,
                          .from = is_undo ? &change->after : &change->before,
                          .to = is_undo ? restored : &change->after,
                          .root = act->ground->roots[change->root].fd };
}

size_t step_end(const struct step *swap) {
    const struct manifest *manifest = &swap->act->manifest;
    size_t end = swap->index + 1;
    while (end < manifest->count && manifest->changes[end].means == CHANGE_WITH_SWAP)
        end++;
    return end;
}

char *step_aside_path(const struct step *swap, const struct step *step) {
    const char *path = swap->change->path, *slash = strrchr(path, '/');
    char hex[2 * NAME_DIGEST_BYTES + 1];
    text_to_hex(swap->act->manifest.digest.bytes, NAME_DIGEST_BYTES, hex);
    return text_format("%.*s.toolgate-%s-%zu%s", slash ? (int)(slash + 1 - path) : 0, path, hex,
                       swap->index, step->change->path + strlen(path));
}

bool step_is_stale(const struct step *step, const char *how) {
    return fail(step->act->err, ERR_APPROVAL_STALE, "%.400s %s since the %s", step->change->shown,
                how, step->is_undo ? "changes were applied" : "preview");
}

bool step_fail(const struct step *step, const char *verb) {
    if (beneath_way_is_gone())
        return step_is_stale(step, "or a folder above it has been moved, removed or replaced");
    return fail(step->act->err, ERR_TOOL_FAILED, "cannot %s %.500s: %m", verb, step->change->shown);
}
