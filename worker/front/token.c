#include "worker/front/token.h"

#include "common/text.h"
#include "worker/shared/worker.h"

#include <sys/random.h>

struct token token_new(void) {
    unsigned char bytes[TOKEN_CHARACTERS / 2];
    struct token token;
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        worker_die("cannot make a random id: %m");
    text_to_hex(bytes, sizeof bytes, token.text);
    return token;
}

bool secrets_are_equal(const char *secret, const char *other) {
    size_t size = strlen(secret);
    if (size != strlen(other))
        return false;
    uint64_t difference = 0, word, other_word;
    size_t i = 0;
    for (; size - i >= sizeof word; i += sizeof word) {
        memcpy(&word, secret + i, sizeof word);
        memcpy(&other_word, other + i, sizeof word);
        difference |= word ^ other_word;
    }
    for (; i < size; i++)
        difference |= (unsigned char)(secret[i] ^ other[i]);
    return difference == 0;
}
