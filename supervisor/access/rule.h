/* rule.h: the `rules` of gateway.yaml, as they were read. */
#pragma once
#include "supervisor/registry/policies.h"

enum rule_effect {
    RULE_DENIES,
    RULE_ASKS,
    RULE_HOOKS
};

/* Whether a tool must have a trait, must lack it, or may do either. */
struct trait {
    bool value, is_given;
};

/* A condition that is empty always holds. */
struct access_rule {
    const struct node *source;
    const char *place; /* "gateway.yaml:12" */
    struct strings tools, groups, labels, all_labels;
    struct strings models; /* if it has any, it is about models alone, and denies */
    struct trait dangerous, read_only;
    const struct node *arguments; /* or NULL */
    struct slice schema;          /* the same, as JSON */
    enum rule_effect effect;
    const char *reason; /* for the caller and the approver; or NULL */
    /* Aides, or NULL. The second is never run: declaring it has `arguments` compiled. */
    struct declaration *hook, *probe;
};

extern const struct setting rule_settings[];
/* struct strings: labels of a session, as opposed to the short lines of as_labels. */
extern const struct setting_type as_session_labels;

void rules_read(const struct config *config, struct policies *policies,
                struct declarations *loaded);

/* The conditions that depend on the tool alone. */
bool rule_fits_tool(const struct access_rule *rule, const struct declaration *tool);
/* Whether it covers that server's resources and prompts. */
bool rule_fits_server(const struct access_rule *rule, const struct declaration *server);

/* By the name that the caller asks for. */
bool rule_fits_model(const struct access_rule *rule, const char *name);

static inline bool rule_has_labels(const struct access_rule *rule) {
    return rule->labels.count > 0 || rule->all_labels.count > 0;
}
