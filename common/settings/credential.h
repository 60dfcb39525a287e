/* credential.h: one entry of `credentials`. */
#pragma once
#include "common/ipc/credentials.h"
#include "common/settings/table.h"

struct credential_entry {
    struct credential credential;

    /* As they are written. */
    unsigned type, client_auth;
    const char *value, *username, *password, *places[PLACE_COUNT];
    struct strings scopes;
    const struct node *callers;
    bool is_for_discovery;
};

extern const struct setting credential_settings[];

/* False after a fault. Its texts lie in the reading's arena, and none of `credential` is NULL. */
MUST_USE bool credential_read(const struct setting_value *item, struct credential_entry *entry);

/* callers.c: fills in `credential.callers`, from a map or from the file that holds one. */
MUST_USE bool credential_read_callers(const struct setting_value *callers,
                                      struct credential *credential);
/* What keeps a text from being a secret, as a phrase with its cure; or NULL. */
const char *secret_is_amiss(struct slice secret);
