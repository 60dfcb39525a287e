#include "worker/shared/schema/decimal.h"

#define LARGEST_EXPONENT 100000000000000000

static int64_t read_exponent(struct slice text) {
    int64_t exponent = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= '0')
            exponent = MIN(exponent * 10 + (text.data[i] - '0'), LARGEST_EXPONENT);
    return text.size > 0 && text.data[0] == '-' ? -exponent : exponent;
}

struct decimal decimal_read(struct slice number) {
    const char *at = number.data, *end = at + number.size;
    const char *first = NULL, *last = NULL, *point = NULL;
    for (; at < end && *at <= '9'; at++) {
        if (*at > '0') {
            first = first ? first : at;
            last = at;
        } else if (*at == '.') {
            point = at;
        }
    }
    if (!first)
        return (struct decimal){ 0 };
    point = point ? point : at;
    int64_t exponent = read_exponent(slice_after(number, (size_t)(at - number.data) + 1));
    return (struct decimal){
        .sign = number.data[0] == '-' ? -1 : 1,
        .digits = { first, (size_t)(last + 1 - first) },
        .digit_count = last + 1 - first - (first < point && point < last),
        .magnitude = exponent + (point - first) + (point < first),
    };
}

static unsigned take_digit(const char **at) {
    *at += **at == '.';
    return (unsigned)(*(*at)++ - '0');
}

static int compare_sizes(const struct decimal *a, const struct decimal *b) {
    if (a->magnitude != b->magnitude)
        return a->magnitude < b->magnitude ? -1 : 1;
    const char *in_a = a->digits.data, *in_b = b->digits.data;
    for (int64_t left = MIN(a->digit_count, b->digit_count); left > 0; left--) {
        int difference = (int)take_digit(&in_a) - (int)take_digit(&in_b);
        if (difference)
            return difference;
    }
    return (a->digit_count > b->digit_count) - (a->digit_count < b->digit_count);
}

int decimal_compare(const struct decimal *a, const struct decimal *b) {
    return a->sign != b->sign ? a->sign - b->sign : a->sign * compare_sizes(a, b);
}

/* The power of ten by which the digits, read as an integer, are multiplied. */
static int64_t scale_of(const struct decimal *number) {
    return number->magnitude - number->digit_count;
}

bool decimal_is_integer(const struct decimal *number) {
    return scale_of(number) >= 0;
}

/* The digits with `zeros` after them, as an integer, modulo `modulus`. */
static uint64_t remainder_of(const struct decimal *number, int64_t zeros, uint64_t modulus) {
    uint64_t remainder = 0;
    const char *at = number->digits.data;
    for (int64_t i = 0; i < number->digit_count + zeros; i++) {
        remainder = remainder * 10 + (i < number->digit_count ? take_digit(&at) : 0);
        if (remainder >= modulus)
            remainder %= modulus;
    }
    return remainder;
}

bool decimal_is_multiple(const struct decimal *number, const struct decimal *divisor) {
    int64_t zeros = scale_of(number) - scale_of(divisor);
    if (number->sign == 0 || zeros < 0)
        return number->sign == 0;
    /* Zeros only supply twos and fives, and a 64-bit divisor cannot need more than 64 of either. */
    uint64_t modulus = remainder_of(divisor, 0, UINT64_MAX);
    return modulus > 0 && remainder_of(number, MIN(zeros, 64), modulus) == 0;
}

uint64_t decimal_to_count(const struct decimal *number) {
    return number->magnitude > 18 ? UINT64_MAX : remainder_of(number, scale_of(number), UINT64_MAX);
}

void decimal_add_canonical(const struct decimal *number, struct buffer *out) {
    char *to = buffer_reserve(out, 2 + sizeof number->magnitude + number->digits.size);
    *to++ = number->sign < 0 ? '-' : '+';
    to = mempcpy(to, &number->magnitude, sizeof number->magnitude);
    const char *at = number->digits.data;
    for (int64_t i = 0; i < number->digit_count; i++)
        *to++ = (char)('0' + take_digit(&at));
    *to++ = ';';
    out->size = (size_t)(to - out->data);
}
