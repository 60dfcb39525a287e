#include "worker/front/token.h"

#include <criterion/criterion.h>

Test(token, secrets_that_differ_in_any_one_place_or_in_length_are_unequal) {
    const char secret[] = "0123456789abcdefghijk";
    char other[sizeof secret];
    for (size_t i = 0; secret[i]; i++) {
        memcpy(other, secret, sizeof other);
        cr_assert(secrets_are_equal(secret, other));
        other[i] = 'X';
        cr_assert_not(secrets_are_equal(secret, other));
        other[i] = '\0';
        cr_assert_not(secrets_are_equal(secret, other));
    }
}
