/* token.h: names that cannot be guessed, and how secrets are compared. */
#pragma once
#include "common/slice.h"

#define TOKEN_CHARACTERS 32

struct token {
    char text[TOKEN_CHARACTERS + 1];
};

struct token token_new(void);
/* The time taken does not tell where two secrets of one length differ. */
bool secrets_are_equal(const char *secret, const char *other);
