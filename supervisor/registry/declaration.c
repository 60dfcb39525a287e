#include "supervisor/registry/declaration.h"

#include "common/files.h"
#include "supervisor/access/lint.h"
#include "supervisor/access/rule.h"
#include "supervisor/registry/aide.h"
#include "supervisor/registry/aide_files.h"
#include "supervisor/registry/backends.h"
#include "supervisor/registry/clashes.h"
#include "supervisor/registry/document_parts.h"
#include "supervisor/registry/draft.h"
#include "supervisor/registry/linked.h"
#include "supervisor/registry/local_tool.h"
#include "supervisor/registry/overrides.h"
#include "supervisor/registry/policy_network.h"
#include "supervisor/skills/settings.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#define STRAY_FILE_CURE                                                                            \
    "declare one tool in each file, and name a tool's data under `read` in its sandbox"

struct loader {
    const struct config *config;
    struct declarations *loaded;
    struct faults *faults, *warnings;
    struct arena scratch;
    struct map referred; /* the paths that declarations and policies name */
    struct map by_name;  /* a tool's name, to the node that gave it first */
    struct map read;     /* the paths of the files that were read */
    struct document_parts documents;
};

static void drop_loader(struct loader *loader) {
    drop_arena(&loader->scratch);
    drop_map(&loader->referred);
    drop_map(&loader->by_name);
    drop_map(&loader->read);
    drop_document_parts(&loader->documents);
}

/* A folder that holds the file itself would hide its neighbours, and their faults. */
static void note_path(struct loader *loader, const char *folder, struct slice text) {
    if (text.size == 0 || text.size >= PATH_MAX)
        return;
    scoped(arena) struct arena arena = { 0 };
    const char *path = path_resolve(&arena, folder, arena_copy(&arena, text));
    if (!path_is_within(folder, path) && !map_get(&loader->referred, slice_of(path)))
        map_put(&loader->referred, slice_of(arena_copy(&loader->scratch, slice_of(path))), loader);
}

/* Any text may be a path: alone, after an option's =, or in ${file:...}. */
static void note_references(struct loader *loader, const char *folder, const struct node *node) {
    for (size_t i = 0; node && i < node->count; i++)
        note_references(loader, folder, node->items[i]);
    if (!node || node->kind != NODE_STRING)
        return;
    const char *text = node->text.data, *value = strchr(text, '=');
    note_path(loader, folder, slice_of(value ? value + 1 : text));
    while ((text = strstr(text, "${file:"))) {
        text += strlen("${file:");
        size_t size = strcspn(text, "{}");
        note_path(loader, folder, (struct slice){ text, size });
    }
}

static bool declares_a_server(const struct node *root) {
    return declaration_is_of_type(root, "mcp") || declaration_is_of_type(root, "openapi") ||
           (!node_member(root, "type") && node_member(root, "transport"));
}

static bool declares_a_tool(const struct node *root) {
    return node_member(node_member(root, "endpoint"), "command") ||
           (node_member(root, "name") && declares_a_server(root)) ||
           (node_member(root, "name") && node_member(root, "type") && node_member(root, "spec"));
}

enum file_sort {
    FILE_UNSURE,
    FILE_DECLARATION,
    FILE_LIKE_A_PART /* of an OpenAPI document */
};

static int by_size(const void *a, const void *b) {
    off_t one = (*(const struct surveyed_file *const *)a)->status.st_size;
    off_t other = (*(const struct surveyed_file *const *)b)->status.st_size;
    return (one > other) - (one < other);
}

/* Sorts the files, and notes the paths that declarations name. The small ones come first, so that a
 * document is known as one before its turn, and is never read here. */
static void look_ahead(struct loader *loader, const struct survey *survey, enum file_sort *sorts) {
    static const char *const naming_keys[] = { "endpoint",   "sandbox", "command",    "spec",
                                               "guardrails", "preview", "overrides",  "health",
                                               "cwd",        "env",     "credentials" };
    const struct surveyed_file **files =
        arena_allocate(&loader->scratch, survey->count * sizeof(struct surveyed_file *));
    for (size_t i = 0; i < survey->count; i++)
        files[i] = &survey->files[i];
    qsort(files, survey->count, sizeof(struct surveyed_file *), by_size);
    for (size_t i = 0; i < survey->count; i++) {
        scoped(arena) struct arena arena = { 0 };
        scoped(faults) struct faults reported_later = { 0 };
        if (document_parts_has_document(&loader->documents, files[i]))
            continue;
        const struct node *root = survey_read(files[i], &arena, &reported_later);
        bool is_declaration = declares_a_tool(root);
        sorts[files[i] - survey->files] = is_declaration                  ? FILE_DECLARATION
                                          : document_parts_resemble(root) ? FILE_LIKE_A_PART
                                                                          : FILE_UNSURE;
        if (is_declaration)
            document_parts_note(&loader->documents, root);
        for (size_t key = 0; is_declaration && key < COUNT_OF(naming_keys); key++)
            note_references(loader, path_folder(&arena, root->file),
                            node_member(root, naming_keys[key]));
    }
}

/* Whether the file is named itself, or lies in a subfolder that is. */
static bool is_referred_to(const struct loader *loader, const char *path) {
    size_t top = strlen(loader->config->tool.registry_dir);
    for (size_t end = strlen(path); end > top; end--)
        if ((path[end] == '\0' || path[end] == '/') &&
            map_get(&loader->referred, (struct slice){ path, end }))
            return true;
    return false;
}

/* Whether those with a priority can be backends of one thing is for clashes_refuse to say. */
static bool may_have_its_name(struct loader *loader, const struct declaration *declaration) {
    const struct node *name = node_member(declaration->source, "name");
    const struct node *earlier = map_get(&loader->by_name, name->text);
    const struct node *priority = node_member(earlier, "priority");
    if (earlier && (!declaration->has_priority || !priority || priority->kind == NODE_NULL))
        return node_fault(name, loader->faults,
                          "the tool '%s' is also declared at %s:%u; rename or remove one of them, "
                          "or give each a 'priority' to make them its backends",
                          declaration->name, earlier->file, node_member(earlier, "name")->line);
    map_put(&loader->by_name, name->text, (void *)declaration->source);
    return true;
}

/* As clients' own files have it: a transport for a type, or just a URL. */
static const struct node *sign_of_a_server(const struct node *root) {
    static const char *const transports[] = { "stdio", "http", "sse", "streamable-http" };
    const struct node *endpoint = node_member(root, "endpoint");
    if (declaration_is_of_type(endpoint, "mcp"))
        return endpoint;
    for (size_t i = 0; i < COUNT_OF(transports); i++)
        if (declaration_is_of_type(root, transports[i]))
            return node_member(root, "type");
    const struct node *url = endpoint ?: node_member(root, "url");
    bool is_url = url && url->kind == NODE_STRING && strstr(url->text.data, "://");
    return is_url && !node_member(root, "type") && !declares_a_server(root) ? url : NULL;
}

/* The keys of another kind are all unknown here, and a fault for each would hide the one that
 * matters. */
static bool is_of_a_known_kind(const struct node *root, struct faults *faults) {
    const struct node *endpoint = node_member(root, "endpoint");
    const struct node *sign = node_member(root, "spec") ? NULL : sign_of_a_server(root);
    if (sign)
        return node_fault(sign, faults,
                          "a server is declared with 'type: mcp' at the top level, beside its "
                          "'command' or the URL of its 'endpoint'");
    if (declaration_is_of_type(endpoint, "openapi") ||
        (node_member(root, "spec") && !node_member(root, "type")))
        return node_fault(node_member(root, "spec") ?: endpoint, faults,
                          "a REST service is declared with 'type: openapi' at the top level, "
                          "beside its 'spec' and the URL of its 'endpoint'");
    return true;
}

static void load_declaration(struct loader *loader, struct policies *policies,
                             const struct node *root, bool is_well_formed) {
    struct declarations *loaded = loader->loaded;
    struct server_declaration server;
    struct declaration *declared = &server.base;
    bool is_server = declares_a_server(root);
    bool is_read = is_server ? server_declaration_read(root, loader->config, policies, &server)
                             : local_tool_read(root, loader->config, policies, declared);
    if (!is_read || !may_have_its_name(loader, declared))
        return;
    declared->enabled &= is_well_formed;
    if (is_server)
        *ARENA_PUSH(&loaded->arena, loaded->servers, loaded->server_count) = server;
    else
        *ARENA_PUSH(&loaded->arena, loaded->items, loaded->count) = *declared;
}

static bool is_stray(const struct node *root) {
    return !node_member(root, "name") && !node_member(root, "endpoint") &&
           !node_member(root, "type") && !node_member(root, "transport");
}

static void load_file(struct loader *loader, struct policies *policies,
                      const struct surveyed_file *file) {
    size_t faults_before = faults_total(loader->faults);
    const struct node *root = survey_read(file, &loader->loaded->arena, loader->faults);
    bool is_well_formed = faults_total(loader->faults) == faults_before;
    if (!root)
        return;
    if (root->kind == NODE_NULL) {
        node_fault(root, loader->warnings, "this file is empty, so it declares no tool");
    } else if (root->kind != NODE_MAP) {
        node_fault(root, loader->faults, "a declaration is a map of keys, not %s; " STRAY_FILE_CURE,
                   node_kind_name(root));
    } else if (is_stray(root) && node_member(root, "mcpServers")) {
        node_fault(root, loader->faults,
                   "this is an MCP client's file; move it out of the tools folder, and give it to "
                   "`toolgate import`");
    } else if (is_stray(root) && (node_member(root, "openapi") || node_member(root, "swagger"))) {
        node_fault(root, loader->faults,
                   "this is an OpenAPI document; name it as the 'spec' of a declaration that has "
                   "'type: openapi'");
    } else if (is_stray(root)) {
        node_fault(
            root, loader->faults,
            "this file has no 'name' and no 'endpoint', so it declares no tool; " STRAY_FILE_CURE);
    } else if (is_of_a_known_kind(root, loader->faults)) {
        load_declaration(loader, policies, root, is_well_formed);
    }
}

/* A file and a link to it are one declaration. */
static bool is_unread(struct loader *loader, const struct surveyed_file *file) {
    char real[PATH_MAX];
    if (file->fault || !realpath(file->path, real))
        return true;
    if (map_get(&loader->read, slice_of(real)))
        return false;
    map_put(&loader->read, slice_of(arena_copy(&loader->scratch, slice_of(real))), loader);
    return true;
}

static void load_files(struct loader *loader, struct policies *policies,
                       const struct survey *survey) {
    enum file_sort *sorts = arena_allocate(&loader->scratch, survey->count * sizeof *sorts);
    look_ahead(loader, survey, sorts);
    const char *folder = path_folder(&loader->scratch, loader->config->path);
    const struct node *rules = loader->config->rules;
    note_references(loader, folder, loader->config->approval.notify);
    for (size_t i = 0; rules && i < rules->count; i++)
        note_references(loader, folder, node_member(rules->items[i], "hook"));
    struct strings files_read = loader->loaded->files_read;
    for (size_t i = 0; i < files_read.count; i++)
        map_put(&loader->referred, slice_of(files_read.items[i]), loader);

    for (size_t i = 0; i < survey->count; i++) {
        const struct surveyed_file *file = &survey->files[i];
        bool is_data = is_referred_to(loader, file->path) ||
                       document_parts_has(&loader->documents, file, sorts[i] == FILE_LIKE_A_PART);
        if ((sorts[i] == FILE_DECLARATION || !is_data) && is_unread(loader, file))
            load_file(loader, policies, file);
    }
}

static void refuse_folder(const struct loader *loader, const char *key, const char *path,
                          const struct node *source, int error) {
    const char *written = source ? source->text.data : "";
    bool is_secret = strstr(written, "${secret:") || strstr(written, "${file:");
    node_fault(source ?: &(struct node){ .file = loader->config->path, .line = 1 }, loader->faults,
               "cannot read the folder %s: %s; make it, or correct '%s'",
               is_secret ? written : path, strerror(error), key);
}

/* Of servers too, which start with a declaration. */
static int by_name(const void *a, const void *b) {
    return backends_compare(a, b);
}

static void list_sandboxed(struct declarations *loaded, struct declaration *command) {
    if (command)
        *ARENA_PUSH(&loaded->arena, loaded->sandboxed, loaded->sandboxed_count) = command;
}

static void put_in_order(struct declarations *loaded) {
    if (loaded->count)
        qsort(loaded->items, loaded->count, sizeof *loaded->items, by_name);
    if (loaded->server_count)
        qsort(loaded->servers, loaded->server_count, sizeof *loaded->servers, by_name);
    for (size_t i = 0; i < loaded->count; i++) {
        list_sandboxed(loaded, &loaded->items[i]);
        list_sandboxed(loaded, loaded->items[i].hook);
        list_sandboxed(loaded, loaded->items[i].processor);
        list_sandboxed(loaded, loaded->items[i].checker);
    }
    for (size_t i = 0; i < loaded->server_count; i++) {
        struct server_declaration *server = &loaded->servers[i];
        list_sandboxed(loaded, &server->base);
        list_sandboxed(loaded, server->base.hook);
        list_sandboxed(loaded, server->base.checker);
        list_sandboxed(loaded, server->base.processor);
        for (size_t k = 0; k < server->override_count; k++) {
            list_sandboxed(loaded, server->overrides[k].settings.hook);
            list_sandboxed(loaded, server->overrides[k].settings.processor);
        }
    }
    list_sandboxed(loaded, loaded->notify);
    for (size_t i = 0; i < loaded->rule_count; i++)
        list_sandboxed(loaded, loaded->rules[i].hook);
}

static void remove_repeats(struct strings *paths) {
    scoped(map) struct map seen = { 0 };
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++) {
        if (map_get(&seen, slice_of(paths->items[i])))
            continue;
        map_put(&seen, slice_of(paths->items[i]), paths);
        paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
}

/* A server's tools are not known yet, so any name that one of them could have counts. */
static bool may_match_within(const struct server_declaration *server, const char *glob) {
    size_t fixed = strcspn(glob, "*?["), size = strlen(server->namespace);
    bool is_within = size == 0 || (strncmp(glob, server->namespace, MIN(fixed, size)) == 0 &&
                                   (fixed > size ? glob[size] == '.' : glob[fixed] != '\0'));
    return is_within && server->mapping_count == 0;
}

bool declarations_may_match(const struct declarations *declarations, const char *glob) {
    size_t position = 0;
    for (const struct name_claim *claim; (claim = map_next(&declarations->names, &position));)
        if (fnmatch(glob, claim->name, 0) == 0)
            return true;
    for (size_t i = 0; i < declarations->server_count; i++)
        if (may_match_within(&declarations->servers[i], glob) ||
            glob_names_server(glob, declarations->servers[i].base.name))
            return true;
    return false;
}

bool glob_names_server(const char *glob, const char *server) {
    size_t size = strlen(server);
    return strncmp(glob, server, size) == 0 && (!glob[size] || strcmp(glob + size, ".*") == 0);
}

struct declarations *declarations_load(const struct config *config, struct faults *faults,
                                       struct faults *warnings) {
    struct declarations *loaded = allocate(sizeof *loaded);
    scoped(loader) struct loader loader = { config, loaded, faults, .warnings = warnings };
    scoped(survey) struct survey policy_files = survey_policies(config);
    scoped(survey) struct survey tool_files = survey_declarations(config);
    if (policy_files.error && (policy_files.error != ENOENT || config->policy_dir_source))
        refuse_folder(&loader, "sandbox.policy_dir", config->sandbox.policy_dir,
                      config->policy_dir_source, policy_files.error);
    if (tool_files.error)
        refuse_folder(&loader, "tool.registry_dir", config->tool.registry_dir,
                      config->registry_dir_source, tool_files.error);

    struct reading base = { &loaded->arena, faults, warnings, .files_read = &loaded->files_read,
                            .files_watched = &loaded->files_watched };
    scoped(policies) struct policies policies =
        policies_load(base, config->sandbox.policy_dir, &policy_files);
    policies_list(&policies, loaded);
    load_files(&loader, &policies, &tool_files);
    skills_declare(config, &policies, loaded);
    loaded->notify = aide_for_notices(config, &policies);
    rules_read(config, &policies, loaded);
    loaded->unproxied = unproxied_read(config->egress.no_proxy, &base);
    put_in_order(loaded);
    backends_label(loaded, config, faults);
    backends_settle_read_only(loaded);
    clashes_refuse(loaded, faults);
    aide_files_guard(loaded, faults);
    linked_refuse_writers(&policy_files, loaded, faults);
    linked_refuse_writers(&tool_files, loaded, faults);
    for (size_t i = 0; i < loaded->count; i++)
        aides_follow_tool(&loaded->items[i]);
    for (size_t i = 0; i < loaded->server_count; i++)
        aides_follow_tool(&loaded->servers[i].base);
    lint_declarations(config, loaded, warnings);
    remove_repeats(&loaded->files_read);
    remove_repeats(&loaded->files_watched);
    return loaded;
}

void drop_declarations(struct declarations **declarations) {
    if (!*declarations)
        return;
    drop_map(&(*declarations)->names);
    drop_arena(&(*declarations)->arena);
    free(take(*declarations));
}
