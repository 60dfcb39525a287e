/* homes.h: the groups that one launcher keeps its sandboxes' groups in: one under cgroup v2, and
 * one in each hierarchy under v1. A home is locked for as long as its launcher lives, which is how
 * launchers that share a host, whatever their pid namespaces, tell what is abandoned. */
#pragma once
#include "sandbox/cgroup.h"

enum cgroup_controller {
    CONTROLLER_MEMORY,
    CONTROLLER_PIDS,
    CONTROLLER_CPU,
    CONTROLLER_COUNT
};

struct cgroup_home {
    char *path;
    int lock;
};

struct cgroup_homes {
    enum limit_means means;
    struct cgroup_home items[CONTROLLER_COUNT];
    size_t count;
    const struct cgroup_home *of[CONTROLLER_COUNT]; /* NULL for a controller that we lack */
};

/* Filled by cgroups_open. */
extern struct cgroup_homes cgroup_homes;

/* In a child of the launcher, which must not keep the homes looking alive. */
void cgroup_homes_unlock(void);
