/* policy.h: what an operator allows a sandbox, with `extends` resolved. It adds to what every
 * sandbox has: a private /tmp, the system's programs, and the tool's own script and interpreter. */
#pragma once
#include "common/slice.h"

struct policy_path {
    const char *path; /* absolute and normal; links are not resolved */
    const char *file; /* where the operator wrote it */
    unsigned line;
};

struct policy_paths {
    struct policy_path *items;
    size_t count;
};

struct policy_value {
    const char *name; /* of a variable, or a file's absolute path */
    struct slice value;
};

struct policy_values {
    struct policy_value *items;
    size_t count;
};

struct sandbox_limits {
    uint64_t memory; /* bytes */
    uint64_t processes;
    double cpus;
    uint64_t tmp; /* bytes in /tmp */
};

struct policy {
    const char *name; /* NULL for one written inside a declaration */
    struct policy_paths read, write;
    const char *cwd; /* or NULL */
    struct policy_values env, files;
    struct strings secrets; /* the parts of those values that must never be shown */
    const char *user;       /* or NULL, for a uid of the tool's own */
    struct strings groups;
    struct sandbox_limits limits;
};
