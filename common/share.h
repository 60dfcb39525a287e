/* share.h: how much one caller may hold of something that all callers share. */
#pragma once
#include "common/base.h"

/* Nobody may hold more than is left free, so one never takes over half. */
static inline bool share_allows(size_t own, size_t of_all, size_t most) {
    return of_all <= most && MIN(own, of_all) <= most - of_all;
}
