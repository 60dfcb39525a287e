#include "supervisor/access/bucket.h"

double bucket_wait(struct bucket *bucket, const struct rate_limit *limit, double now) {
    if (!limit->enabled)
        return 0;
    double burst = (double)limit->burst;
    now = MAX(now, bucket->updated);
    bucket->spent = MAX(MIN(bucket->spent, burst) - (now - bucket->updated) * limit->qps, 0);
    bucket->updated = now;
    return MAX(bucket->spent + 1 - burst, 0) / limit->qps;
}

bool bucket_take(struct bucket *bucket, const struct rate_limit *limit, double now) {
    if (bucket_wait(bucket, limit, now) > 0)
        return false;
    bucket->spent += limit->enabled;
    return true;
}
