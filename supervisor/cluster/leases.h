/* leases.h: token buckets that all nodes draw on. Each node keeps a copy of the bucket, and holds a
 * lease on a part of what is left in it. One write of its row reports what it has spent from all of
 * its leases, and renews them; that begins when one is half spent, so calls seldom wait for it.
 * What nodes overdraw between two reports is a debt, which the bucket pays before it fills. */
#pragma once
#include "common/settings/config.h"
#include "supervisor/store/rows.h"

#define LEASE_ROW_KIND "rates"

/* A bucket is known by a number, which must differ if its limit does. */
/* Seconds until the bucket has a token, or 0. */
double lease_wait(uint64_t bucket, const struct rate_limit *limit);
/* Whether this node may take one more. If not, its renewal has been asked for. */
bool lease_has_token(uint64_t bucket, const struct rate_limit *limit);
void lease_take(uint64_t bucket, const struct rate_limit *limit);

/* From now on others' reports count. Those from before are of buckets that have filled again. */
void leases_open(void);
void leases_on_row(const struct row *row, bool is_authentic);
