#include "supervisor/store/inspection.h"

#include <inttypes.h>

#define MOST_FINDINGS 20

PRINTF(2, 3) static void note(struct inspection *inspection, const char *format, ...) {
    if (inspection->flaws++ >= MOST_FINDINGS)
        return;
    buffer_add_text(&inspection->findings, inspection->findings.size ? "; " : "");
    va_list args;
    va_start(args, format);
    buffer_vformat(&inspection->findings, format, args);
    va_end(args);
}

static void note_missing(struct inspection *inspection, uint64_t from, uint64_t to,
                         const char *more) {
    if (from == to)
        note(inspection, "record %" PRIu64 " is missing%s", from, more);
    else
        note(inspection, "records %" PRIu64 " to %" PRIu64 " are missing%s", from, to, more);
}

static void note_altered(struct inspection *inspection) {
    uint64_t from = inspection->altered.from, to = inspection->altered.to;
    inspection->altered.from = 0;
    if (from > 0 && from == to)
        note(inspection, "record %" PRIu64 " is not as it was written", from);
    else if (from > 0)
        note(inspection,
             "records %" PRIu64 " to %" PRIu64 " are not as they were written, or not "
             "in their order",
             from, to);
}

void inspection_expect(struct inspection *inspection, struct mark checkpoint) {
    struct mark *place =
        ARENA_PUSH(&inspection->arena, inspection->checkpoints, inspection->checkpoint_count);
    for (; place > inspection->checkpoints && place[-1].number > checkpoint.number; place--)
        place[0] = place[-1];
    *place = checkpoint;
}

/* A sound record that a checkpoint contradicts was written after the trail had been cut. */
static void pass_checkpoints(struct inspection *inspection, const struct audit_entry *entry,
                             enum link link) {
    for (; inspection->checkpoints_passed < inspection->checkpoint_count;
         inspection->checkpoints_passed++) {
        const struct mark *checkpoint = &inspection->checkpoints[inspection->checkpoints_passed];
        if (checkpoint->number > entry->number)
            return;
        if (checkpoint->number == entry->number && link != LINK_ALTERED &&
            !crypto_matches(checkpoint->mac, entry->mac))
            note(inspection,
                 "record %" PRIu64 " is not the one that a checkpoint signed, so the trail was cut "
                 "before it and has gone on from there",
                 entry->number);
    }
}

static void heed_retention(struct inspection *inspection, const struct audit_entry *entry) {
    struct retirement found;
    if (!link_read_retirement(inspection->node, entry, &found))
        return;
    inspection->retired = MAX(inspection->retired, found.through.number);
    if (found.through.number + 1 == inspection->first)
        inspection->before_oldest = found.through;
    if (found.unsound > 0)
        note(inspection,
             "%" PRIu64 " of the records up to %" PRIu64
             " were missing or altered before retention removed them",
             found.unsound, found.through.number);
}

static void keep_oldest(struct inspection *inspection, const struct audit_entry *entry) {
    inspection->first = entry->number;
    inspection->oldest =
        (struct audit_entry){ entry->number, arena_keep(&inspection->arena, entry->json),
                              arena_keep(&inspection->arena, entry->mac) };
}

void inspection_add(struct inspection *inspection, const struct audit_entry *entry) {
    uint64_t before = inspection->last.number;
    enum link link = link_follow(inspection->node, &inspection->last, entry);
    bool is_oldest = inspection->records++ == 0;
    if (is_oldest)
        keep_oldest(inspection, entry);
    if (link == LINK_ALTERED) {
        inspection->altered.from = inspection->altered.from ?: entry->number;
        inspection->altered.to = entry->number;
    } else {
        note_altered(inspection);
    }
    if (link == LINK_AFTER_GAP && !is_oldest)
        note_missing(inspection, before + 1, entry->number - 1, "");
    if (link == LINK_SOUND)
        heed_retention(inspection, entry);
    pass_checkpoints(inspection, entry, link);
}

/* An oldest record that no mark leads to was put back among those that retention had removed. */
static void check_beginning(struct inspection *inspection) {
    if (inspection->first <= 1)
        return;
    if (inspection->first > inspection->retired + 1)
        note_missing(inspection, inspection->retired + 1, inspection->first - 1,
                     ", and not through retention");
    else if (link_follow(inspection->node, &inspection->before_oldest, &inspection->oldest) !=
             LINK_SOUND)
        note(inspection, "record %" PRIu64 " is not as it was written", inspection->first);
}

void inspection_end(struct inspection *inspection) {
    note_altered(inspection);
    check_beginning(inspection);
    if (inspection->checkpoints_passed < inspection->checkpoint_count &&
        inspection->checkpoints[inspection->checkpoint_count - 1].number > 0)
        note_missing(inspection, inspection->last.number + 1,
                     inspection->checkpoints[inspection->checkpoint_count - 1].number,
                     " from the end");
    if (inspection->flaws > MOST_FINDINGS)
        buffer_format(&inspection->findings, "; and %" PRIu64 " more",
                      inspection->flaws - MOST_FINDINGS);
}

void drop_inspection(struct inspection *inspection) {
    drop_buffer(&inspection->findings);
    drop_arena(&inspection->arena);
}
