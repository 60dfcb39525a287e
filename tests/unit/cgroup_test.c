#include "sandbox/cgroup/homes.h"
#include "tests/support/site.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct sandbox_limits limits = { .memory = MiB(32), .processes = 2, .cpus = 0.5 };

static void open_or_skip(void) {
    if (cgroups_open() == LIMITS_BY_RLIMITS)
        cr_skip_test("this user can make no cgroups here");
}

static int status_of(pid_t pid) {
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

static void touch_too_much_memory(void) {
    char *memory = mmap(NULL, MiB(128), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(memory, 1, MiB(128));
}

static void fork_twice(void) {
    for (int i = 0; i < 2; i++)
        if (fork() == 0)
            _exit(0); /* counts until it is reaped */
    while (wait(NULL) > 0)
        continue;
}

static void fork_once(void) {
    if (fork() == 0)
        _exit(0);
    wait(NULL);
}

/* What a keeper in `group` would report after its child had done `work`; only the first time. */
static const char *limit_hit_by(struct cgroup *group, void (*work)(void)) {
    char *phrase = mmap(NULL, 256, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t keeper = fork();
    if (keeper == 0) {
        struct error err;
        if (!cgroup_enter(group, &err))
            _exit(1);
        if (fork() == 0) {
            work();
            _exit(0);
        }
        wait(NULL);
        cgroup_limit_hit(group, phrase, 256);
        _exit(cgroup_limit_hit(group, phrase, 256));
    }
    cr_assert_eq(status_of(keeper), 0);
    return phrase;
}

static const char *limit_hit_in_new_group(void (*work)(void)) {
    struct error err;
    struct cgroup *group = cgroup_new(&limits, 1, &err);
    cr_assert(group, "%s", err.message);
    const char *phrase = limit_hit_by(group, work);
    cgroup_remove(group);
    return phrase;
}

Test(cgroup, a_limit_that_is_hit_is_named_once_and_keepers_do_not_count) {
    open_or_skip();
    cr_assert_str_empty(limit_hit_in_new_group(fork_once));
    assert_contains(limit_hit_in_new_group(fork_twice), "limits.processes: 2");
    assert_contains(limit_hit_in_new_group(touch_too_much_memory), "limits.memory: 32MiB");
    const char *home = format("%s", cgroup_homes.items[0].path);
    cgroups_close();
    cr_assert_neq(access(home, F_OK), 0);
}

/* Another launcher, which makes a group and then stops without clearing up. */
static pid_t start_other_launcher(const char **home) {
    char *shared = mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = fork();
    if (pid == 0) {
        struct error err;
        if (cgroups_open() != LIMITS_BY_RLIMITS && cgroup_new(&limits, 1, &err))
            snprintf(shared, PATH_MAX, "%s", cgroup_homes.items[0].path);
        raise(SIGSTOP);
        _exit(0);
    }
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, WUNTRACED));
    *home = shared;
    return pid;
}

static bool is_gone_after_another_start(const char *home) {
    cgroups_open();
    cgroups_close();
    return access(home, F_OK) < 0;
}

Test(cgroup, the_groups_of_a_killed_launcher_are_removed_and_a_living_ones_are_not) {
    open_or_skip();
    cgroups_close();
    const char *home;
    pid_t other = start_other_launcher(&home);
    bool was_kept = !is_gone_after_another_start(home);
    kill(other, SIGKILL);
    status_of(other);
    cr_assert(was_kept);
    EVENTUALLY(is_gone_after_another_start(home));
}

Test(cgroup, without_cgroups_the_command_gets_rlimits_that_spare_its_address_space) {
    pid_t command = fork();
    if (command == 0) {
        struct error err;
        struct rlimit before, space, data, processes;
        getrlimit(RLIMIT_AS, &before);
        struct cgroup *group = cgroup_new(&limits, 2, &err);
        if (!group || !cgroup_enter(group, &err) || !cgroup_limit_command(group, &err))
            _exit(1);
        getrlimit(RLIMIT_AS, &space);
        getrlimit(RLIMIT_DATA, &data);
        getrlimit(RLIMIT_NPROC, &processes);
        _exit(space.rlim_max != before.rlim_max || data.rlim_max != MiB(32) ||
              processes.rlim_max != 4);
    }
    cr_assert_eq(status_of(command), 0);
}
