/* ledger.h: the versions of each skill that were accepted. One stored row holds a skill's. */
#pragma once
#include "supervisor/skills/intake.h"
#include "supervisor/store/rows.h"

#define SKILL_ROW_KIND "skill"
#define MAX_KEPT_VERSIONS 20

struct skill_history {
    char *name;
    uint64_t revision;
    uint64_t last_version; /* that was ever given, so that none is used twice */
    struct snapshot *versions[MAX_KEPT_VERSIONS]; /* the one that serves, then earlier ones */
    size_t count;
    char shown[DIGEST_HEX_SIZE]; /* by `skill diff` since the last change; or "" */
};

/* Never NULL, though it may be empty. */
struct skill_history *ledger_history(const char *name);
/* Borrowed; NULL if none was accepted. */
struct snapshot *ledger_serving(const char *name);

/* Each gives NULL, and says why, or else leads to `done` as rows_write does. */
struct row_write *ledger_accept(const struct found_skill *found, const char *by, row_written *done,
                                void *owner, struct error *err);
struct row_write *ledger_roll_back(const char *name, row_written *done, void *owner,
                                   struct error *err);

/* Once every stored row has been read. At the first start it accepts all that was found. */
MUST_USE bool ledger_open(const char *state_dir, struct error *err);
bool ledger_is_settled(void); /* and so all of that is served */
void ledger_on_row(const struct row *row, bool is_authentic);
