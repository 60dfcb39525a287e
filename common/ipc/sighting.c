#include "common/ipc/sighting.h"

#include <linux/limits.h>

#define F(member, limit) FIELD_OF(struct sighting, member, limit)

const struct field sighting_layout[] = {
    F(kind, SIGHTING_KIND_COUNT - 1),
    F(time_ms, ANY_NUMBER),
    F(text, 2L * PATH_MAX),
    F(number, ANY_NUMBER),
    { 0 },
};
