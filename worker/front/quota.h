/* quota.h: counts things of one kind that outlast a request, in all and for each owner, so
 * that one key cannot use up what is everyone's. Zeroed is empty. */
#pragma once
#include "common/base.h"

#include <sys/queue.h>

struct quota {
    size_t used;
    LIST_HEAD(, allotment) allotments;
};

struct allotment {
    struct quota *quota;
    LIST_ENTRY(allotment) among_all;
    size_t used;
    char owner[];
};

struct allotment *quota_find(const struct quota *quota, const char *owner); /* or NULL */
/* Counts one more, or yields NULL if that would pass either bound. */
struct allotment *quota_take(struct quota *quota, const char *owner, size_t most_for_each,
                             size_t most_in_all);
/* Gives one back. The last takes the copy of the owner with it. */
void drop_allotment(struct allotment **held);
