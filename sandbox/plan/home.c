/* A server's sandbox has a home that outlasts it. That folder lies in the gateway's state, which no
 * sandbox sees, so it alone has another path inside than outside. */
#include "sandbox/plan/plan.h"

#include <stdlib.h>
#include <sys/stat.h>

static void mount_home(struct plan *plan, const char *folder) {
    const struct plan *base = plan->base;
    scoped(memory) char *real = realpath(folder, NULL);
    struct stat status;
    plan->mounts = NULL;
    plan->mount_count = 0;
    for (size_t i = 0; i < base->mount_count; i++)
        *ARENA_PUSH(&plan->arena, plan->mounts, plan->mount_count) = base->mounts[i];
    *ARENA_PUSH(&plan->arena, plan->mounts, plan->mount_count) =
        (struct mount){ .kind = MOUNT_WRITE,
                        .path = SANDBOX_HOME,
                        .target = arena_copy(&plan->arena, slice_of(real ? real : folder)),
                        .as_owner = stat(folder, &status) == 0 && status.st_uid != plan->uid,
                        .why = "home" };
}

static void point_variable_at_home(struct plan *plan) {
    struct strings variables = plan->environment;
    plan->environment = (struct strings){ 0 };
    for (size_t i = 0; i < variables.count; i++)
        strings_add(&plan->environment, &plan->arena,
                    strcmp(variables.items[i], "HOME=/tmp") ? variables.items[i]
                                                            : "HOME=" SANDBOX_HOME);
}

static struct slice passwd_with_home(struct slice passwd, struct arena *arena) {
    const char *home = memmem(passwd.data, passwd.size, ":/tmp:", strlen(":/tmp:"));
    if (!home)
        return passwd;
    struct slice before = slice_head(passwd, (size_t)(home - passwd.data));
    struct slice after = slice_after(passwd, before.size + strlen(":/tmp:"));
    return slice_of(
        arena_format(arena, "%.*s:" SANDBOX_HOME ":%.*s", SLICE_ARGS(before), SLICE_ARGS(after)));
}

static void point_passwd_at_home(struct plan *plan) {
    struct policy_values files = plan->files;
    plan->files = (struct policy_values){ 0 };
    for (size_t i = 0; i < files.count; i++) {
        struct policy_value file = files.items[i];
        if (strcmp(file.name, "/etc/passwd") == 0)
            file.value = passwd_with_home(file.value, &plan->arena);
        *ARENA_PUSH(&plan->arena, plan->files.items, plan->files.count) = file;
    }
}

struct plan *plan_with_home(struct plan *base, const char *folder) {
    struct plan *plan = plan_derive(base);
    mount_home(plan, folder);
    point_variable_at_home(plan);
    point_passwd_at_home(plan);
    if (strcmp(plan->cwd, "/tmp") == 0)
        plan->cwd = SANDBOX_HOME;
    return plan;
}
