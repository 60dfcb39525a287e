/* credentials.h: the `credentials` of a backend that is reached over HTTP, as a setting. */
#pragma once
#include "common/ipc/credentials.h"
#include "common/settings/config.h"
#include "common/settings/table.h"

/* Zeroed, there are none. It lies in the reading's arena. */
struct credentials {
    struct slice records; /* for the backend's worker: a struct credential for each */
    const struct node *source;

    /* For the supervisor alone. */
    struct slice common_records; /* the same, less the callers' own secrets */
    bool is_per_caller;
    struct strings callers;                        /* then those that have a secret, sorted */
    struct token_order *exchange;                  /* or NULL */
    struct strings header_names;                   /* that they fill */
    const struct node *needs_document, *needs_tls; /* an entry that does; or NULL */
};

extern const struct setting_type as_credentials; /* struct credentials */

/* How the backend is reached. */
struct credentials_setting {
    const char *endpoint; /* or NULL or "", if a document gives it */
    const char *headers;  /* "Name: value", each followed by a line end; or NULL */
    bool has_document;    /* with security schemes */
};
/* Once every key has been read: refuses what does not fit the rest of the configuration. */
void credentials_settle(const struct reading *reading, const struct config *config,
                        struct credentials_setting setting, struct credentials *credentials);

static inline bool credentials_act_as_caller(const struct credentials *credentials) {
    return credentials->is_per_caller || credentials->exchange;
}
bool credentials_know_caller(const struct credentials *credentials, const char *name);
/* Adds those that are this caller's own, each with its NUL. */
void credentials_add_callers_secrets(const struct credentials *credentials, const char *name,
                                     struct buffer *out);
