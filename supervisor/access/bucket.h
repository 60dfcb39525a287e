/* bucket.h: a token bucket. A zeroed one is full. */
#pragma once
#include "common/settings/config.h"

struct bucket {
    double spent; /* tokens missing at `updated` */
    double updated;
};

/* Seconds until a token is there, or 0 if one is there now. `now` is the steady clock. */
double bucket_wait(struct bucket *bucket, const struct rate_limit *limit, double now);
/* Takes a token if one is there. */
bool bucket_take(struct bucket *bucket, const struct rate_limit *limit, double now);
