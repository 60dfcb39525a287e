/* keyring.h: the backend's credentials as this folder holds them. */
#pragma once
#include "common/map.h"
#include "worker/shared/credentials/credentials.h"

struct held_credential {
    struct credential given;
    struct map by_caller; /* to its secret */
};

struct keyring {
    struct held_credential held[MAX_CREDENTIALS];
    size_t count;
    struct outbound_route route;
    struct mask *mask;
};
extern struct keyring keyring;

static inline bool credential_is_fetched(const struct credential *credential) {
    return credential->type == CREDENTIAL_CLIENT || credential->type == CREDENTIAL_EXCHANGE;
}

/* A credential that a request is to carry, and where. */
struct placing {
    const struct held_credential *held;
    enum credential_place place;
    const char *parameter;
};

/* False if it is not for this request. The result borrows from `use`. */
bool keyring_place(const struct held_credential *held, const struct credential_use *use,
                   struct placing *placing);

/* placing.c: puts `secret` in its place, in place of anything of that name. */
void placing_apply(const struct placing *placing, const char *secret, struct buffer *url,
                   struct buffer *headers);
/* The same, but with the mask for the secret. */
void placing_show(const struct placing *placing, struct buffer *url, struct buffer *headers);
/* Adds `secret` as it would stand there. */
void placing_spell(const struct credential *credential, enum credential_place place,
                   struct slice secret, struct buffer *out);
