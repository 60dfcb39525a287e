/* declaration.h: the tools that the operator's files declare. Runs in the supervisor only. */
#pragma once
#include "common/ipc/message.h"
#include "common/map.h"
#include "common/settings/config.h"
#include "common/settings/document.h"
#include "sandbox/policy.h"

#define MAX_BACKENDS 64 /* of one name */

enum apply_mode {
    APPLY_STAGED,
    APPLY_RERUN
};

/* Defaults are filled in, those from gateway.yaml too. */
struct declaration {
    const struct node *source; /* the whole of its file */
    const char *name, *description;
    const char *version; /* or "" */
    struct strings tags;
    const char *mask;           /* names of fields, each followed by a line end; or NULL */
    struct strings adds_labels; /* at most MAX_ACCESS_ITEMS */
    bool enabled, read_only, idempotent;
    unsigned stated; /* of TOOL_READ_ONLY, _IDEMPOTENT and _DANGEROUS: what the operator has set */
    const char *required_scope;
    const char *server;           /* the name of the MCP server that it is, or is from; or NULL */
    struct strings server_scopes; /* each grants it too; none if its scope was declared */
    uint64_t timeout_ms, max_concurrent_tasks, max_result_bytes;
    bool max_result_bytes_is_set; /* here or in gateway.yaml */
    struct rate_limit rate_limit; /* of all callers together; off unless declared */

    bool has_priority; /* and so it may share its name */
    uint64_t priority;
    /* Its file, from the tools folder and without the ending, which names it as a backend. An aide
     * has none. */
    const char *place;
    const char
        *label; /* of that file's tool or server: its name, or NAME@PLACE if that is shared */
    struct retry_policy retry;
    struct breaker_policy circuit_breaker;
    struct {
        const char *path; /* or NULL */
        uint64_t timeout_ms;
    } health;

    const struct node *parameters, *output_schema; /* or NULL */
    struct slice definition;                       /* as MSG_DECLARE carries it */

    const struct node *command;
    const char *program; /* absolute, or a bare name */
    struct slice argv;
    enum command_input input;
    const char *input_argument;
    enum command_output output;
    struct slice ok_exit_codes;
    struct policy policy;

    bool is_model; /* a backend of an alias, as models/models.h says */
    bool is_processor;
    const struct skill *skill; /* or NULL */
    bool dangerous, hook_may_approve;
    enum apply_mode apply;    /* APPLY_RERUN if it has a `preview` */
    struct strings approvers; /* groups; none means any approver */
    uint64_t undo_ms;         /* 0 keeps nothing */
    /* Its aides, or NULL: commands that only the gateway calls, each declared in full, under a name
     * such as "TOOL/hook". A hook takes any object as JSON, and its output is OUTPUT_VERDICT. A
     * preview has its tool's parameters and policy. */
    struct declaration *hook, *preview, *processor;
    struct declaration *checker; /* its `health` command */
};

/* A name that the operator has given, which no server's own tool can take. */
struct name_claim {
    const char *name;
    const struct node *source;
    const struct declaration *owner;
    const struct mapped_tool *mapped; /* the entry of its `tools_mapping`, or NULL */
    bool is_of_server, has_priority;
    size_t sharers; /* the further backends that have it */
};

struct named_policy {
    struct policy policy;
    const char *file; /* NULL if it is built in */
};

struct declarations {
    struct arena arena;        /* holds everything here */
    struct declaration *items; /* sorted by name, and backends by priority */
    size_t count;
    struct server_declaration *servers; /* likewise */
    size_t server_count;
    struct declaration **sandboxed; /* all that have a policy of their own: no preview does */
    size_t sandboxed_count;
    struct named_policy *policies; /* `default`, then the others by name */
    size_t policy_count;
    struct access_rule *rules;
    size_t rule_count;
    struct map names;               /* an alias, to its struct name_claim */
    struct declaration *notify;     /* approval.notify of gateway.yaml, as an aide; or NULL */
    struct network_rules unproxied; /* egress.no_proxy of gateway.yaml */
    struct strings files_read;      /* through ${file:...} */
    struct strings files_watched; /* no secrets: authorities, and the code of hooks and `notify` */
};

/* Reads the policies and declarations that `config` points to. Never NULL: after a fault it still
 * holds every declaration whose schemas can be checked, marked as not enabled if it is unsound. */
MUST_USE struct declarations *declarations_load(const struct config *config, struct faults *faults,
                                                struct faults *warnings);
void drop_declarations(struct declarations **declarations);

/* Whether a glob of tools matches one that is declared, or could match one of a server's. */
bool declarations_may_match(const struct declarations *declarations, const char *glob);
/* SERVER and SERVER.* stand for all that it offers, whatever its tools are named. */
bool glob_names_server(const char *glob, const char *server);

/* Changes whenever a file that config_load or declarations_load would read is changed, added or
 * removed. Reads no contents. `files_read` are those of the last load, and its `files_watched`. */
uint64_t declarations_fingerprint(const struct config *config, struct strings files_read);

static inline bool declaration_is_repeatable(const struct declaration *tool) {
    return tool->read_only || tool->idempotent;
}
