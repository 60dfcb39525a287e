#include "supervisor/access/caller.h"

#include <fnmatch.h>
#include <stdlib.h>

struct caller *caller_new(const char *id, const char *name) {
    struct caller *caller = allocate(sizeof *caller);
    caller->references = 1;
    caller->principal = principal_of(id, name);
    caller->name = caller->principal->name;
    caller->session = caller->principal->tenancy;
    caller->fingerprint = caller->principal->id;
    return caller;
}

struct caller *caller_new_administrator(const char *name) {
    struct caller *caller = caller_new(name, name);
    caller->is_administrator = true;
    strings_add(&caller->scopes, &caller->arena, "*");
    strings_add(&caller->scopes, &caller->arena, "admin:*");
    return caller;
}

struct caller *caller_for_tests(void) {
    static struct caller *tester;
    if (!tester)
        tester = caller_new_administrator("test");
    return tester;
}

struct caller *caller_without_key(void) {
    static struct caller *anonymous;
    if (!anonymous) {
        anonymous = caller_new("anonymous", "anonymous");
        strings_add(&anonymous->scopes, &anonymous->arena, "*");
    }
    return anonymous;
}

struct caller *caller_hold(struct caller *caller) {
    caller->references++;
    return caller;
}

void drop_caller(struct caller **pointer) {
    struct caller *caller = take(*pointer);
    if (!caller || --caller->references > 0)
        return;
    drop_principal(&caller->principal);
    drop_arena(&caller->arena);
    free(caller);
}

static bool is_admin_scope(const char *scope) {
    return slice_starts_with(slice_of(scope), SLICE("admin:"));
}

bool scope_covers(const char *granted, const char *required) {
    size_t length = strlen(granted);
    if (length == 0 || granted[length - 1] != '*')
        return strcmp(granted, required) == 0;
    return strncmp(granted, required, length - 1) == 0 &&
           is_admin_scope(granted) == is_admin_scope(required);
}

static bool any_covers(struct strings scopes, const char *required) {
    for (size_t i = 0; i < scopes.count; i++)
        if (scope_covers(scopes.items[i], required))
            return true;
    return false;
}

static bool grants(struct strings scopes, const struct declaration *tool) {
    for (size_t i = 0; i < tool->server_scopes.count; i++)
        if (any_covers(scopes, tool->server_scopes.items[i]))
            return true;
    return any_covers(scopes, tool->required_scope);
}

typedef bool glob_test(const char *glob, const struct declaration *what);

bool glob_matches_tool(const char *glob, const struct declaration *tool) {
    return fnmatch(glob, tool->name, 0) == 0 ||
           (tool->server && glob_names_server(glob, tool->server));
}

/* A glob that leaves out any name in its namespace is about tools, and gives nothing else. */
static bool matches_server(const char *glob, const struct declaration *server) {
    char namespace[MAX_NAME_BYTES + 2];
    snprintf(namespace, sizeof namespace, "%s.", server->name);
    return glob_names_server(glob, server->name) ||
           (slice_ends_with(slice_of(glob), SLICE("*")) && fnmatch(glob, namespace, 0) == 0);
}

/* An empty range leaves nothing out. */
static bool in_range(struct strings globs, glob_test *matches, const struct declaration *what) {
    for (size_t i = 0; i < globs.count; i++)
        if (matches(globs.items[i], what))
            return true;
    return globs.count == 0;
}

const struct group *group_find(const struct config *config, const char *name) {
    for (size_t i = 0; i < config->group_count; i++)
        if (strcmp(config->groups[i].name, name) == 0)
            return &config->groups[i];
    return NULL;
}

bool caller_has_scope(const struct caller *caller, const char *scope, const struct config *config) {
    bool granted = any_covers(caller->scopes, scope);
    for (size_t i = 0; i < caller->groups.count; i++) {
        const struct group *group = group_find(config, caller->groups.items[i]);
        granted |= group && any_covers(group->scopes, scope);
    }
    return granted;
}

#define deny(err, ...) ((err) ? fail((err), ERR_PERMISSION_DENIED, __VA_ARGS__) : false)

/* A group's tools narrow that group's scopes. One that grants no scope narrows the whole key. */
static bool may_use(const struct caller *caller, const struct declaration *tool, glob_test *matches,
                    const struct config *config, bool with_admin_scopes, struct error *err) {
    const char *scope = tool->required_scope;
    bool granted = grants(caller->scopes, tool);
    bool narrowed = false, within = false;
    for (size_t i = 0; i < caller->groups.count; i++) {
        const struct group *group = group_find(config, caller->groups.items[i]);
        if (!group)
            return deny(err, "this key's group '%s' is no longer defined", caller->groups.items[i]);
        if (group->scopes.count > 0) {
            granted |= grants(group->scopes, tool) && in_range(group->tools, matches, tool);
        } else if (group->tools.count > 0) {
            narrowed = true;
            within |= in_range(group->tools, matches, tool);
        }
    }
    if (!in_range(caller->tools, matches, tool) || (narrowed && !within))
        return deny(err, "'%s' is not among the tools that this key may use", tool->name);
    if (is_admin_scope(scope) && !with_admin_scopes)
        return deny(err, "'%s' needs the scope '%s', which never counts on the agents' port",
                    tool->name, scope);
    return granted || deny(err, "'%s' needs the scope '%s', which this key does not hold for it",
                           tool->name, scope);
}

bool caller_may_use(const struct caller *caller, const struct declaration *tool,
                    const struct config *config, bool with_admin_scopes, struct error *err) {
    return may_use(caller, tool, glob_matches_tool, config, with_admin_scopes, err);
}

bool caller_may_use_server(const struct caller *caller, const struct declaration *server,
                           const struct config *config, bool with_admin_scopes) {
    return may_use(caller, server, matches_server, config, with_admin_scopes, NULL);
}
