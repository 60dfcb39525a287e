#include "supervisor/registry/draft.h"

#include "common/settings/types.h"
#include "supervisor/access/rule.h"
#include "supervisor/registry/command_line.h"

#include <math.h>

static bool has_stray_dot(struct slice name) {
    return name.data[0] == '.' || name.data[name.size - 1] == '.' || strstr(name.data, "..");
}

static bool is_spelt_well(struct slice name) {
    return name.size > 0 && name.size <= MAX_NAME_BYTES &&
           strspn(name.data, NAME_CHARACTERS) == name.size;
}

bool declaration_is_of_type(const struct node *map, const char *type) {
    const struct node *given = node_member(map, "type");
    return given && strcasecmp(given->text.data, type) == 0;
}

bool name_is_valid(struct slice name) {
    return is_spelt_well(name) && !has_stray_dot(name);
}

static bool parse_name(const struct setting_value *value, void *field) {
    struct slice name = value->node->text;
    if (!setting_is_text(value))
        return false;
    if (!is_spelt_well(name))
        return setting_fault(value, "must be 1 to %d letters, digits, _, - and dots, not '%.140s'",
                             MAX_NAME_BYTES, name.data);
    if (has_stray_dot(name))
        return setting_fault(value, "may have a dot only between two parts, as in team.search");
    if (slice_is(name, CONTEXT_LOADER) || slice_is(name, INVOKE_SKILL))
        return setting_fault(value, "is that of a built-in tool; choose another");
    return as_text.parse(value, field);
}

const struct setting_type as_name = { "name", .parse = parse_name };

static const struct setting_type as_processor = { "command, or map", .parse = setting_keep_node };

#define KEY(field) SETTING_AT(struct draft, #field, tool.field)
#define KEY_FOR(key, field) SETTING_AT(struct draft, key, field)

const struct setting declaration_settings[] = {
    { KEY(name), &as_name, .otherwise = "required",
      .doc = "Up to 128 letters, digits, `_`, `-` and dots. `team.search` is in a namespace." },
    { KEY_FOR("type", type), &as_choice, "local", .choices = "local mcp openapi",
      .doc = "A local command, an MCP server, or a REST service." },
    { KEY_FOR("sandbox", sandbox), &as_policy, .otherwise = "`default`", .members = policy_settings,
      .doc = "What its command may reach." },
    { KEY_FOR("health.command", checker.command), &as_command,
      .doc = "[Probes](resilience.md#health) it: any exit status but 0 means offline." },
    { KEY_FOR("health.sandbox", checker.sandbox), &as_policy, .otherwise = "as `sandbox`",
      .members = policy_settings, .doc = "What that command may reach." },
    { KEY(health.timeout_ms), &as_integer, "5000", .least = 1, .most = LONGEST_WAIT_MS,
      .doc = "Time for a probe." },
    GOES_ON_IN(tool_settings),
};

const struct setting tool_settings[] = {
    { KEY(description), &as_text, .doc = "Tells a model what the tool does and when to use it." },
    { KEY(version), &as_label, .doc = "Shown in `list_tools`, as written." },
    { KEY(tags), &as_labels, .doc = "What `list_tools` can filter by." },
    { KEY(enabled), &as_boolean, "true", .doc = "`false` keeps the tool from being called." },
    { KEY_FOR("auth.required_scope", tool.required_scope), &as_word, .otherwise = "`tools:NAME`",
      .doc = "The scope that a caller needs." },
    { KEY(required_scope), &as_word, .doc = "Another place for `auth.required_scope`." },
    { KEY(dangerous), &as_boolean, "false",
      .doc = "Whether a call is previewed, and takes effect only once it is approved." },
    { KEY_FOR("auth.dangerous", safeguards.auth_dangerous), &as_boolean,
      .doc = "Another place for `dangerous`." },
    { KEY(approvers), &as_words, .otherwise = "any approver",
      .doc = "The groups of `gateway.yaml` whose members may decide." },
    { KEY_FOR("guardrails.pre_exec_hook", safeguards.hook.command), &as_command,
      .doc = "Judges each call before it runs. It takes no placeholders." },
    { KEY_FOR("guardrails.timeout_ms", safeguards.hook.timeout_ms), &as_integer, "5000", .least = 1,
      .most = LONGEST_WAIT_MS, .doc = "A hook that takes longer denies the call." },
    { KEY_FOR("guardrails.sandbox", safeguards.hook.sandbox), &as_policy, .otherwise = "`default`",
      .members = policy_settings,
      .doc = "What the hook may reach. It gets nothing of the tool's." },
    { KEY_FOR("guardrails.may_approve", tool.hook_may_approve), &as_boolean, "false",
      .doc = "Whether the hook's `approve` stands for a person's." },
    { KEY(read_only), &as_boolean,
      .otherwise = "true for a command, unless dangerous or with `write`, `network` or `sockets`",
      .doc = "That it changes nothing: clients are told, and read-only sessions may call it." },
    { KEY(adds_labels), &as_session_labels,
      .doc = "[Labels](access.md#labels) that a session gains by calling it." },
    { KEY(idempotent), &as_boolean, "false",
      .doc =
          "That a repeated call changes nothing more: clients are told, and it may be retried." },
    { KEY(timeout_ms), &as_integer, .otherwise = "`tool.default_timeout_ms`", .least = 1,
      .most = LONGEST_WAIT_MS, .doc = "Time for a call." },
    { KEY(max_result_bytes), &as_size, .otherwise = "`tool.max_result_bytes`", .least = 1,
      .most = MiB(1024), .doc = "A longer result is cut." },
    { KEY_FOR("result_processor", safeguards.processor), &as_processor,
      .doc = "[Reshapes](results.md#result_processor) each result before it is cut: a program, an "
             "argv, or `{command, sandbox, timeout_ms}`." },
    { KEY(mask), &as_field_names,
      .doc = "Fields whose values are [masked](audit.md#masking) in results, progress, previews, "
             "the log and the audit trail. An override adds to its server's." },
    { KEY(max_concurrent_tasks), &as_integer,
      .otherwise = "8; 4 for a stdio server, 16 for a remote one", .least = 1, .most = 4096,
      .doc = "Calls of this tool, or of this server, that run at once." },
    { KEY(rate_limit.qps), &as_number, .otherwise = "no limit", .least = LEAST_QPS,
      .most = MOST_QPS, .doc = "Calls a second, of all callers together." },
    { KEY(rate_limit.burst), &as_integer, .otherwise = "`qps`, rounded up", .least = 1,
      .most = MOST_QPS, .doc = "Calls that may come at once after a pause." },
    { KEY(rate_limit.enabled), &as_boolean, .otherwise = "true if `qps` is set",
      .doc = "`false` lifts this tool's own limit." },
    { KEY(priority), &as_integer, .most = 1000000,
      .doc = "Lets it share its name with other [backends](resilience.md#routing). The lowest goes "
             "first." },
    { KEY(retry.max_attempts), &as_integer, .otherwise = "`tool.retry.max_attempts`", .least = 1,
      .most = MOST_ATTEMPTS, .doc = "Attempts at a call, where a retry is safe." },
    { KEY(retry.backoff_ms), &as_integer, .otherwise = "`tool.retry.backoff_ms`",
      .most = LONGEST_WAIT_MS, .doc = "The longest pause before the first retry." },
    { KEY(circuit_breaker.failures), &as_integer, .otherwise = "as in `gateway.yaml`",
      .most = MOST_BREAKER_FAILURES, .doc = "Faults in a row that open its breaker; 0 is never." },
    { KEY(circuit_breaker.open_ms), &as_integer, .otherwise = "as in `gateway.yaml`", .least = 1,
      .most = LONGEST_WAIT_MS, .doc = "How long that stays open before one call is tried." },

    MISPLACED("rules", "belongs in gateway.yaml, where each rule names its 'tools'"),
    { 0 },
};

struct draft draft_of(const struct node *source) {
    return (struct draft){ .tool = { source, .description = "", .version = "", .program = "",
                                     .input_argument = "" } };
}

bool draft_has_name(const struct draft *draft, struct faults *faults) {
    const struct node *name = node_member(draft->tool.source, "name");
    if (!name || name->kind == NODE_NULL)
        node_fault(draft->tool.source, faults,
                   "'name' is missing; add a line such as name: my_tool");
    return draft->tool.name != NULL;
}

void draft_settle_rate_limit(const struct reading *reading, struct draft *draft) {
    struct rate_limit *limit = &draft->tool.rate_limit;
    const struct node *enabled = setting_given(reading, &limit->enabled);
    const struct node *burst = setting_given(reading, &limit->burst);
    limit->enabled = enabled ? limit->enabled : limit->qps > 0 || burst;
    limit->burst = limit->burst ?: (uint64_t)ceil(limit->qps);
    if (limit->enabled && limit->qps == 0)
        node_fault(enabled ?: burst, reading->faults,
                   "'rate_limit' needs 'qps', the calls a second to allow");
}

void draft_settle_resilience(const struct reading *reading, struct draft *draft,
                             struct retry_policy retry, struct breaker_policy breaker) {
    struct declaration *tool = &draft->tool;
    tool->has_priority = setting_given(reading, &tool->priority);
    setting_fall_back(reading, &tool->retry.max_attempts, retry.max_attempts);
    setting_fall_back(reading, &tool->retry.backoff_ms, retry.backoff_ms);
    setting_fall_back(reading, &tool->circuit_breaker.failures, breaker.failures);
    setting_fall_back(reading, &tool->circuit_breaker.open_ms, breaker.open_ms);
}

void draft_fill_defaults(const struct reading *reading, const struct config *config,
                         struct draft *draft) {
    struct declaration *tool = &draft->tool;
    if (!tool->required_scope)
        tool->required_scope = arena_format(reading->arena, "tools:%s", tool->name);
    draft_settle_resilience(reading, draft, config->tool.retry, config->circuit_breaker);
    tool->timeout_ms = tool->timeout_ms ?: config->tool.default_timeout_ms;
    tool->max_result_bytes_is_set = tool->max_result_bytes || config->tool.max_result_bytes_is_set;
    tool->max_result_bytes = tool->max_result_bytes ?: config->tool.max_result_bytes;
}

void draft_infer_read_only(struct declaration *tool) {
    if (!(tool->stated & TOOL_READ_ONLY))
        tool->read_only =
            tool->policy.write.count == 0 && !policy_reaches_out(&tool->policy) && !tool->dangerous;
}
