#include "supervisor/registry/declaration.h"

#include "common/files.h"
#include "supervisor/registry/aide.h"
#include "supervisor/registry/aide_files.h"
#include "supervisor/registry/linked.h"
#include "supervisor/registry/local_tool.h"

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
};

static void drop_loader(struct loader *loader) {
    drop_arena(&loader->scratch);
    drop_map(&loader->referred);
    drop_map(&loader->by_name);
    drop_map(&loader->read);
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

static bool declares_a_tool(const struct node *root) {
    return node_member(node_member(root, "endpoint"), "command") ||
           (node_member(root, "name") && node_member(root, "transport")) ||
           (node_member(root, "name") && node_member(root, "type") && node_member(root, "spec"));
}

/* Marks the files that are surely declarations, and notes the paths that they name. */
static void look_ahead(struct loader *loader, const struct survey *survey, bool *is_declaration) {
    static const char *const naming_keys[] = { "endpoint", "sandbox",    "command",
                                               "spec",     "guardrails", "preview" };
    for (size_t i = 0; i < survey->count; i++) {
        scoped(arena) struct arena arena = { 0 };
        scoped(faults) struct faults reported_later = { 0 };
        const struct node *root = survey_read(&survey->files[i], &arena, &reported_later);
        is_declaration[i] = declares_a_tool(root);
        for (size_t key = 0; is_declaration[i] && key < COUNT_OF(naming_keys); key++)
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

static void add_declaration(struct loader *loader, const struct declaration *declaration) {
    struct declarations *loaded = loader->loaded;
    const struct node *name = node_member(declaration->source, "name");
    const struct node *earlier = map_get(&loader->by_name, name->text);
    if (earlier) {
        node_fault(name, loader->faults,
                   "the tool '%s' is also declared at %s:%u; rename or remove one of them",
                   declaration->name, earlier->file, earlier->line);
        return;
    }
    map_put(&loader->by_name, name->text, (void *)name);
    *ARENA_PUSH(&loaded->arena, loaded->items, loaded->count) = *declaration;
}

static bool is_stray(const struct node *root) {
    return !node_member(root, "name") && !node_member(root, "endpoint") &&
           !node_member(root, "type");
}

static void load_file(struct loader *loader, struct policies *policies,
                      const struct surveyed_file *file) {
    size_t faults_before = faults_total(loader->faults);
    const struct node *root = survey_read(file, &loader->loaded->arena, loader->faults);
    bool is_well_formed = faults_total(loader->faults) == faults_before;
    struct declaration declaration;
    if (!root)
        return;
    if (root->kind == NODE_NULL) {
        node_fault(root, loader->warnings, "this file is empty, so it declares no tool");
    } else if (root->kind != NODE_MAP) {
        node_fault(root, loader->faults, "a declaration is a map of keys, not %s; " STRAY_FILE_CURE,
                   node_kind_name(root));
    } else if (is_stray(root)) {
        node_fault(
            root, loader->faults,
            "this file has no 'name' and no 'endpoint', so it declares no tool; " STRAY_FILE_CURE);
    } else if (local_tool_read(root, loader->config, policies, &declaration)) {
        declaration.enabled &= is_well_formed;
        add_declaration(loader, &declaration);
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
    bool *is_declaration = arena_allocate(&loader->scratch, survey->count * sizeof(bool));
    look_ahead(loader, survey, is_declaration);
    note_references(loader, path_folder(&loader->scratch, loader->config->path),
                    loader->config->approval.notify);
    struct strings files_read = loader->loaded->files_read;
    for (size_t i = 0; i < files_read.count; i++)
        map_put(&loader->referred, slice_of(files_read.items[i]), loader);

    for (size_t i = 0; i < survey->count; i++) {
        const struct surveyed_file *file = &survey->files[i];
        if ((is_declaration[i] || !is_referred_to(loader, file->path)) && is_unread(loader, file))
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

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct declaration *)a)->name, ((const struct declaration *)b)->name);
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

static bool matches_a_tool(const struct declarations *loaded, const char *glob) {
    for (size_t i = 0; i < loaded->count; i++)
        if (fnmatch(glob, loaded->items[i].name, 0) == 0)
            return true;
    return false;
}

/* No fault, or taking a tool away would fail the reload and leave that tool serving. */
static void vet_group(const struct loader *loader, const struct group *group) {
    for (size_t i = 0; i < group->tools.count; i++)
        if (!matches_a_tool(loader->loaded, group->tools.items[i]))
            node_fault(node_member(group->source, "tools"), loader->warnings,
                       "'%s' in the group '%s' matches no tool; correct it, or take it out",
                       group->tools.items[i], group->name);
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

    struct reading base = { &loaded->arena, faults, warnings, .files_read = &loaded->files_read };
    scoped(policies) struct policies policies =
        policies_load(base, config->sandbox.policy_dir, &policy_files);
    load_files(&loader, &policies, &tool_files);
    loaded->notify = aide_for_notices(config, &policies);
    aide_files_guard(loaded, faults);
    linked_refuse_writers(&policy_files, loaded, faults);
    linked_refuse_writers(&tool_files, loaded, faults);
    for (size_t i = 0; i < loaded->count; i++)
        aides_follow_tool(&loaded->items[i]);
    if (loaded->count)
        qsort(loaded->items, loaded->count, sizeof *loaded->items, by_name);
    for (size_t i = 0; i < config->group_count; i++)
        vet_group(&loader, &config->groups[i]);
    remove_repeats(&loaded->files_read);
    remove_repeats(&loaded->aide_files);
    return loaded;
}

void drop_declarations(struct declarations **declarations) {
    if (!*declarations)
        return;
    drop_arena(&(*declarations)->arena);
    free(take(*declarations));
}
