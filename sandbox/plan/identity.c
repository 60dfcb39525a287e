/* Who the tool is, and what it is told: its ids, its environment, and the files made for it. */
#include "sandbox/plan/draft.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#define NOBODY 65534 /* what a file's owner becomes when it has no id inside */

static bool take_user(struct draft *draft, const char *name, struct error *err) {
    const struct passwd *user = getpwnam(name);
    if (!user)
        return fail(err, ERR_SANDBOX,
                    "the policy's user, %s, does not exist here; add it with "
                    "`useradd --system`, or remove `user:`",
                    name);
    if (user->pw_uid == 0 || user->pw_gid == 0)
        return fail(
            err, ERR_CONFIG,
            "`user: %s` is refused: no tool runs as root or in its group; remove it, and the "
            "tool still writes its write paths as their owner",
            name);
    draft->plan->user = draft_keep(draft, name);
    draft->plan->uid = user->pw_uid;
    draft->plan->gid = user->pw_gid;
    return true;
}

static bool take_group(struct plan *plan, const char *name, struct error *err) {
    const struct group *group = getgrnam(name);
    if (!group)
        return fail(err, ERR_SANDBOX,
                    "the policy's group, %s, does not exist here; add it with "
                    "`groupadd --system`, or take it out of `groups:`",
                    name);
    if (group->gr_gid == 0)
        return fail(err, ERR_CONFIG, "no tool runs in root's group; take %s out of `groups:`",
                    name);
    *ARENA_PUSH(&plan->arena, plan->groups, plan->group_count) = group->gr_gid;
    return true;
}

bool draft_identity(struct draft *draft, struct error *err) {
    const struct policy *policy = draft->request->policy;
    struct plan *plan = draft->plan;
    if (!draft->is_privileged && (policy->user || policy->groups.count))
        return fail(err, ERR_CONFIG,
                    "`user:` and `groups:` need a gateway that runs as root, and this one is "
                    "rootless; remove them, and the tool runs as the gateway's own user");
    draft->plan->user = "tool";
    plan->uid = draft->is_privileged ? draft->request->own_uid : geteuid();
    plan->gid = draft->is_privileged ? draft->request->own_uid : getegid();
    if (policy->user && !take_user(draft, policy->user, err))
        return false;
    for (size_t i = 0; i < policy->groups.count; i++)
        if (!take_group(plan, policy->groups.items[i], err))
            return false;
    return true;
}

static void add_file(struct plan *plan, const char *path, struct slice contents) {
    struct policy_value *file = ARENA_PUSH(&plan->arena, plan->files.items, plan->files.count);
    file->name = arena_copy(&plan->arena, slice_of(path));
    file->value = (struct slice){ arena_copy(&plan->arena, contents), contents.size };
}

/* A folder of the host is bound as it is, so a copy can only cover a file that is there. */
static bool has_place_for(struct draft *draft, const char *path) {
    return !draft_shows(draft, path) ||
           S_ISREG(sources_watch(draft->plan->sources, path, WATCH_IDENTITY).mode);
}

void draft_offer_file(struct draft *draft, const char *path, const char *text) {
    struct plan *plan = draft->plan;
    for (size_t i = 0; i < plan->files.count; i++)
        if (strcmp(plan->files.items[i].name, path) == 0)
            return;
    if (has_place_for(draft, path))
        add_file(plan, path, slice_of(text));
}

static const char *passwd_text(struct draft *draft) {
    return arena_format(draft->arena,
                        "%s:x:%u:%u::/tmp:/bin/sh\n"
                        "root:x:0:0::/nonexistent:/usr/sbin/nologin\n"
                        "nobody:x:%u:%u::/nonexistent:/usr/sbin/nologin\n",
                        draft->plan->user, draft->plan->uid, draft->plan->gid, NOBODY, NOBODY);
}

static const char *group_text(struct draft *draft) {
    scoped(buffer) struct buffer text = { 0 };
    const struct plan *plan = draft->plan;
    for (size_t i = 0; i < plan->group_count; i++)
        buffer_format(&text, "%s:x:%u:%s\n", draft->request->policy->groups.items[i],
                      plan->groups[i], draft->plan->user);
    buffer_format(&text, "%s:x:%u:\nroot:x:0:\nnogroup:x:%u:\n", draft->plan->user, plan->gid,
                  NOBODY);
    return arena_copy(draft->arena, buffer_slice(&text));
}

bool draft_files(struct draft *draft, struct error *err) {
    const struct policy_values *files = &draft->request->policy->files;
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i].name;
        if (draft_is_reserved(path))
            return fail(err, ERR_CONFIG,
                        "`files:` cannot put a file at %s; choose a place outside "
                        "/proc, /sys and /dev",
                        path);
        if (!has_place_for(draft, path))
            return fail(
                err, ERR_SANDBOX,
                "`files:` cannot put a file at %s, since the sandbox shows the host's folder "
                "there; make an empty file of that name, or choose another place",
                path);
        add_file(draft->plan, path, files->items[i].value);
    }
    draft_offer_file(draft, "/etc/passwd", passwd_text(draft));
    draft_offer_file(draft, "/etc/group", group_text(draft));
    /* git refuses a repository of another owner, which to a tool's own uid is every one. */
    if (!draft_shows(draft, "/etc/gitconfig"))
        draft_offer_file(draft, "/etc/gitconfig", "[safe]\n\tdirectory = *\n");
    return true;
}

void draft_offer_variable(struct draft *draft, const char *name, const char *value) {
    struct plan *plan = draft->plan;
    if (!draft_policy_variable(draft, name))
        strings_add(&plan->environment, &plan->arena,
                    arena_format(&plan->arena, "%s=%s", name, value));
}

void draft_environment(struct draft *draft) {
    scoped(buffer) struct buffer path = { 0 };
    for (size_t i = 0; i < draft->program_folders.count; i++)
        buffer_format(&path, "%s:", draft->program_folders.items[i]);
    buffer_add_text(&path, SYSTEM_PATH);
    draft_offer_variable(draft, "PATH", buffer_text(&path));
    draft_offer_variable(draft, "HOME", "/tmp");
    draft_offer_variable(draft, "TMPDIR", "/tmp");
    draft_offer_variable(draft, "LANG", "C.UTF-8");
    draft_offer_variable(draft, "USER", draft->plan->user);

    struct plan *plan = draft->plan;
    const struct policy_values *env = &draft->request->policy->env;
    for (size_t i = 0; i < env->count; i++)
        strings_add(&plan->environment, &plan->arena,
                    arena_format(&plan->arena, "%s=%.*s", env->items[i].name,
                                 SLICE_ARGS(env->items[i].value)));
}
