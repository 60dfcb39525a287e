#include "common/ipc/identity.h"

#define TELLING_DIGITS 32

static bool holds_one_of_ours(const char *credential, const char *prefix) {
    for (const char *at = credential; (at = strstr(at, prefix)); at++)
        if (at == credential || strspn(at + strlen(prefix), "0123456789abcdef") >= TELLING_DIGITS)
            return true;
    return false;
}

bool credential_is_foreign(const char *credential) {
    return credential[0] && !holds_one_of_ours(credential, "tg_") &&
           !holds_one_of_ours(credential, "tgs_");
}
