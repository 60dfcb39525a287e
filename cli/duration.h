/* duration.h: lengths of time, as people type and read them. */
#pragma once
#include "common/base.h"

#define LONGEST_DURATION_DAYS 36500

/* 0 unless `text` is a count and a unit, such as "8h", within the limit. */
uint64_t duration_parse_ms(const char *text);
/* Such as "1h 5m". The caller frees it. */
char *duration_describe(uint64_t seconds);
