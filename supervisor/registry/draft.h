/* draft.h: a declaration while it is read, and the keys that every kind of it shares. */
#pragma once
#include "supervisor/registry/safeguards.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* The first member of whatever a table fills that goes on into one of those below. */
struct draft {
    struct declaration tool;
    unsigned type;
    const struct node *sandbox;
    struct safeguards safeguards;
    struct aide_settings checker;
};

/* Of any tool, a server's too. */
extern const struct setting tool_settings[];
/* Of any file. It goes on into the former. */
extern const struct setting declaration_settings[];
extern const struct setting_type as_name; /* const char * */

bool declaration_is_of_type(const struct node *map, const char *type); /* which may be NULL */
bool name_is_valid(struct slice name);

struct draft draft_of(const struct node *source);
MUST_USE bool draft_has_name(const struct draft *draft, struct faults *faults);
void draft_settle_rate_limit(const struct reading *reading, struct draft *draft);
/* What it leaves unsaid of those two is as given here. */
void draft_settle_resilience(const struct reading *reading, struct draft *draft,
                             struct retry_policy retry, struct breaker_policy breaker);
/* Those that come from gateway.yaml or from its name. */
void draft_fill_defaults(const struct reading *reading, const struct config *config,
                         struct draft *draft);
/* Of a command, from its policy; unless the operator has said. */
void draft_infer_read_only(struct declaration *tool);
