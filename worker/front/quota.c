#include "worker/front/quota.h"

#include "worker/front/token.h"

#include <stdlib.h>

struct allotment *quota_find(const struct quota *quota, const char *owner) {
    struct allotment *allotment;
    LIST_FOREACH(allotment, &quota->allotments, among_all)
        if (secrets_are_equal(allotment->owner, owner))
            break;
    return allotment;
}

struct allotment *quota_take(struct quota *quota, const char *owner, size_t most_for_each,
                             size_t most_in_all) {
    struct allotment *allotment = quota_find(quota, owner);
    if (quota->used >= most_in_all || (allotment && allotment->used >= most_for_each))
        return NULL;
    if (!allotment) {
        size_t size = strlen(owner) + 1;
        allotment = allocate(sizeof *allotment + size);
        allotment->quota = quota;
        memcpy(allotment->owner, owner, size);
        LIST_INSERT_HEAD(&quota->allotments, allotment, among_all);
    }
    allotment->used++;
    quota->used++;
    return allotment;
}

void drop_allotment(struct allotment **held) {
    struct allotment *allotment = take(*held);
    if (!allotment)
        return;
    allotment->quota->used--;
    if (--allotment->used > 0)
        return;
    LIST_REMOVE(allotment, among_all);
    explicit_bzero(allotment->owner, strlen(allotment->owner));
    free(allotment);
}
