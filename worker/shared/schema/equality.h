/* equality.h: when two JSON values are the same: 1 is 1.0, "a" is "\u0061", and the order of an
 * object's members does not count. No answer means anything once `budget` is exhausted. */
#pragma once
#include "worker/shared/schema/budget.h"
#include "worker/shared/schema/tree.h"

/* Bytes that are the same for equal values, and only for those: the new contents of `spare`. */
struct slice equality_form(struct value value, struct buffer *spare, struct budget *budget);

struct repeat {
    struct value earlier, later; /* absent when all items differ */
};
struct repeat equality_find_repeat(struct value array, struct budget *budget);
