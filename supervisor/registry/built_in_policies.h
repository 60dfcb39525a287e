/* built_in_policies.h: the policies that every gateway has. A file of the same name replaces one.
 */
#pragma once

enum workspace_access {
    WORKSPACE_NONE,
    WORKSPACE_READ,
    WORKSPACE_WRITE
};

struct built_in_policy {
    const char *name, *yaml;
    enum workspace_access workspace; /* what it allows in the `cwd` of whoever uses it */
};

extern const struct built_in_policy built_in_policies[]; /* ends with { 0 } */
