#include "supervisor/advice/lesson.h"

#include "sandbox/rehearsal/host_view.h"

static struct plan *plan_under(const struct policy *policy, const struct tool *tool,
                               const struct load *load, struct error *err) {
    const struct declaration *declared = tool->declared;
    return plan_build(&(struct plan_request){ declared->name, declared->program, declared->argv,
                                              policy, tool->uid, &load->surroundings },
                      err);
}

struct plan *lesson_trial_plan(const struct tool *tool, const struct load *load,
                               struct error *err) {
    struct policy policy = tool->declared->policy;
    policy.limits.memory = MAX(policy.limits.memory, MiB(4096));
    policy.limits.processes = MAX(policy.limits.processes, 1024);
    policy.limits.tmp = MAX(policy.limits.tmp, MiB(1024));
    /* With a rule it gets what a resolver reads, though every connection is then refused. */
    policy.network.rules = (struct network_rules){ &(struct network_rule){ .kind = RULE_ANY }, 1 };
    policy.sockets.count = 0;
    scoped(plan) struct plan *own = plan_under(&policy, tool, load, err);
    scoped(plan) struct plan *view =
        own ? host_view_plan(own, &load->surroundings, HOST_TO_TRY_ON, err) : NULL;
    if (!view)
        return NULL;
    plan_refuse_network(view);
    struct plan *observed = plan_observed(view);
    if (!observed)
        error_set(err, NULL, ERR_SANDBOX, "cannot make a file for what it does: %m");
    return observed;
}

/* A program may need some of its policy's paths to start at all. Those then count as given. */
struct plan *lesson_default_plan(const struct tool *tool, const struct load *load,
                                 struct error *err) {
    const struct policy *own = &tool->declared->policy;
    struct policy policy = { .env = own->env,
                             .files = own->files,
                             .user = own->user,
                             .groups = own->groups,
                             .limits = load->declarations->policies[0].policy.limits };
    struct plan *plan = plan_under(&policy, tool, load, err);
    if (plan)
        return plan;
    policy.read = own->read;
    policy.write = own->write;
    return plan_under(&policy, tool, load, err);
}

static void add_key(struct buffer *yaml, const char *key, const struct node *value) {
    buffer_format(yaml, "  %s: ", key);
    node_add_json(value, yaml);
    buffer_add_byte(yaml, '\n');
}

static bool is_learnt(struct slice key) {
    static const char *const keys[] = { "read", "write", "cwd", "network", "sockets", "limits" };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (slice_is(key, keys[i]))
            return true;
    return false;
}

static size_t count_of(const struct node *map, const char *key) {
    return node_member(map, key) ? node_member(map, key)->count : 0;
}

/* The policies that it extends stay only for what they give that cannot be learnt. */
void lesson_add_kept_keys(const struct declaration *declared, struct buffer *yaml) {
    const struct policy *policy = &declared->policy;
    const struct node *sandbox = node_member(declared->source, "sandbox");
    if (!sandbox)
        return;
    const struct node *parents =
        sandbox->kind == NODE_MAP ? node_member(sandbox, "extends") : sandbox;
    if (parents &&
        (policy->env.count > count_of(sandbox, "env") + count_of(declared->source, "env") ||
         policy->files.count > count_of(sandbox, "files") ||
         policy->network.tokens.count > count_of(sandbox, "tokens") ||
         policy->groups.count > count_of(sandbox, "groups") ||
         (policy->user && !node_member(sandbox, "user"))))
        add_key(yaml, "extends", parents);
    for (size_t i = 0; sandbox->kind == NODE_MAP && i < sandbox->count; i++)
        if (!is_learnt(sandbox->keys[i]->text) && !slice_is(sandbox->keys[i]->text, "extends"))
            add_key(yaml, sandbox->keys[i]->text.data, sandbox->items[i]);
}
