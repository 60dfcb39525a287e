/* inspection.h: what `audit verify` makes of one node's chain, given its records oldest first. */
#pragma once
#include "common/arena.h"
#include "supervisor/store/links.h"

/* With its node, and otherwise zeroed, it is ready. */
struct inspection {
    const char *node;
    uint64_t records, first; /* that are stored */
    uint64_t flaws;
    struct buffer findings; /* the first few flaws, with "; " between */

    struct arena arena;
    struct mark last;
    struct mark *checkpoints; /* by number */
    size_t checkpoint_count, checkpoints_passed;
    /* The oldest record hangs on a mark of retention, which comes later in the trail. */
    struct audit_entry oldest;
    struct mark before_oldest;
    uint64_t retired;
    struct {
        uint64_t from, to;
    } altered;
};

/* Before the first record: the trail must agree with this. */
void inspection_expect(struct inspection *inspection, struct mark checkpoint);
void inspection_add(struct inspection *inspection, const struct audit_entry *entry);
void inspection_end(struct inspection *inspection);
void drop_inspection(struct inspection *inspection);
