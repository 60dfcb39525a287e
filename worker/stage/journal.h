/* journal.h: work/journal, which says how far an apply or an undo has come. It gets its full size
 * at capture and is only overwritten later, so a full disk does not stop it. A stored format. */
#pragma once
#include "common/error.h"

enum journal_standing {
    JOURNAL_STAGED,
    JOURNAL_APPLIED,
    JOURNAL_UNDONE,
};

/* Of the act that leads to the next standing. Each is on disk before its work begins. */
enum journal_phase {
    JOURNAL_AT_REST,
    JOURNAL_BUILDING,  /* temporary names hold new entries */
    JOURNAL_SWAPPING,  /* they hold either; the marks tell which */
    JOURNAL_ADJUSTING, /* they hold old entries, and attributes are changing in place */
    JOURNAL_COMMITTED, /* they hold old entries, and there is no going back */
};

struct journal {
    int fd;
    enum journal_standing standing;
    enum journal_phase phase;
    uint64_t *marks; /* one for each change; swap.c says what they mean */
    size_t count;
};

MUST_USE bool journal_create(int work, size_t count, struct error *err);
/* Reads it, or reads it again. `journal` starts with an `fd` of -1. */
MUST_USE bool journal_load(int work, size_t count, struct journal *journal, struct error *err);
/* Syncs the marks, then the standing and this phase. After a failure, load it again. */
MUST_USE bool journal_enter(struct journal *journal, enum journal_phase phase, struct error *err);
void drop_journal(struct journal *journal);
