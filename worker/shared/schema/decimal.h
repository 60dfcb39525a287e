/* decimal.h: JSON numbers, compared exactly from their digits. */
#pragma once
#include "common/buffer.h"

#define DECIMAL_MOST_DIVISOR_DIGITS 18

/* sign * 0.DIGITS * 10^magnitude. An exponent beyond +-10^17 is read as that. */
struct decimal {
    int sign;
    struct slice digits; /* borrowed; none is a leading or trailing zero; one may be the point */
    int64_t digit_count;
    int64_t magnitude;
};

struct decimal decimal_read(struct slice number); /* a scanned JSON number */
int decimal_compare(const struct decimal *a, const struct decimal *b);
bool decimal_is_integer(const struct decimal *number);
/* `divisor` is positive, with at most DECIMAL_MOST_DIVISOR_DIGITS digits. */
bool decimal_is_multiple(const struct decimal *number, const struct decimal *divisor);
/* Of an integer that is not negative. One too large to count anything is UINT64_MAX. */
uint64_t decimal_to_count(const struct decimal *number);
/* Adds bytes that are the same for equal numbers, and only for those. */
void decimal_add_canonical(const struct decimal *number, struct buffer *out);
