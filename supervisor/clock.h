/* clock.h: the two kinds of time. Deadlines and rates use the steady one, records the other. */
#pragma once
#include "common/buffer.h"

double clock_steady(void); /* seconds */
uint64_t clock_unix_ns(void);
uint64_t clock_unix_ms(void);
/* A JSON member such as "2027-01-02T10:48:47.123Z"; 0 is null. */
void put_time(struct buffer *out, const char *key, uint64_t unix_ms);
