#include "supervisor/registry/survey.h"

#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const wanted_files[] = { "*.yaml", "*.yml", "*.json", NULL };
/* What editors leave behind is hidden, or has lost its ending. */
static const char *const skipped_names[] = {
    ".*",
    "skills",
    "bin",
    "node_modules",
    "__pycache__",
    "lost+found",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-*.yaml",
    "tsconfig*.json",
    "jsconfig.json",
    "deno.json",
    "composer.json",
    "environment.y*ml",
    NULL,
};
/* A folder with one of these in it is a skill or a virtual environment. */
static const char *const foreign_marks[] = { "SKILL.md", "pyvenv.cfg", "conda-meta", NULL };

static const char open_to_all[] =
    "everyone may write this file, and so choose what the gateway runs; run chmod o-w on it";

struct walk {
    struct survey survey;
    const struct config *config;
    char real_top[PATH_MAX];
    bool is_deep;
    struct map seen; /* so that a loop of links ends */
};

struct folder {
    const char *path;
    struct stat status;
    unsigned depth;
    const char *fault; /* which all that it holds inherits */
};

static int walk_folder(struct walk *walk, const struct folder *folder);

void drop_survey(struct survey *survey) {
    drop_arena(&survey->arena);
}

static bool matches_any(const char *const *patterns, const char *name, int flags) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, flags) == 0)
            return true;
    return false;
}

bool survey_is_yaml_or_json(const char *name) {
    return matches_any(wanted_files, name, FNM_CASEFOLD);
}

static bool is_foreign(const char *folder) {
    for (const char *const *mark = foreign_marks; *mark; mark++) {
        scoped(memory) char *path = text_format("%s/%s", folder, *mark);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static bool is_first_sight(struct walk *walk, const struct stat *status) {
    const char *identity = arena_format(&walk->survey.arena, "%ju:%ju", (uintmax_t)status->st_dev,
                                        (uintmax_t)status->st_ino);
    if (map_get(&walk->seen, slice_of(identity)))
        return false;
    map_put(&walk->seen, slice_of(identity), walk);
    return true;
}

/* A sticky folder keeps strangers from replacing an entry, but not from adding their own. */
static const char *exposure(struct arena *arena, const struct folder *folder, uid_t entry_owner) {
    bool is_ours =
        entry_owner == 0 || entry_owner == geteuid() || entry_owner == folder->status.st_uid;
    if (folder->fault || !(folder->status.st_mode & S_IWOTH) ||
        ((folder->status.st_mode & S_ISVTX) && is_ours))
        return folder->fault;
    return arena_format(arena,
                        "everyone may write the folder %s, and so choose what the gateway runs; "
                        "run chmod o-w on it",
                        folder->path);
}

static void follow_link(struct arena *arena, struct surveyed_file *file) {
    char real[PATH_MAX];
    if (!realpath(file->path, real))
        return;
    file->real = arena_copy(arena, slice_of(real));
    struct folder folder = { .path = path_folder(arena, real), .fault = file->fault };
    if (stat(folder.path, &folder.status) == 0)
        file->fault = exposure(arena, &folder, file->status.st_uid);
}

const char *survey_exposure(struct arena *arena, const char *path) {
    struct folder folder = { .path = path_folder(arena, path) };
    struct surveyed_file file = { .path = path };
    if (stat(folder.path, &folder.status) < 0)
        return NULL;
    bool exists = lstat(path, &file.status) == 0;
    file.fault = exposure(arena, &folder, exists ? file.status.st_uid : (uid_t)-1);
    if (stat(path, &file.status) < 0)
        return file.fault;
    follow_link(arena, &file);
    return file.status.st_mode & S_IWOTH ? open_to_all : file.fault;
}

static void add_file(struct walk *walk, const struct surveyed_file *file) {
    struct survey *survey = &walk->survey;
    *ARENA_PUSH(&survey->arena, survey->files, survey->count) = *file;
}

static void note_link(struct walk *walk, const struct surveyed_file *entry) {
    struct survey *survey = &walk->survey;
    if (entry->real != entry->path && !path_is_within(entry->real, walk->real_top))
        *ARENA_PUSH(&survey->arena, survey->links, survey->link_count) =
            (struct surveyed_link){ entry->path, entry->real };
}

static void enter(struct walk *walk, const struct folder *parent, struct surveyed_file *entry) {
    struct folder folder = { entry->path, entry->status, parent->depth + 1, entry->fault };
    if (is_foreign(folder.path) || !is_first_sight(walk, &folder.status))
        return;
    note_link(walk, entry);
    int error = folder.depth > MAX_SURVEY_DEPTH ? ELOOP : walk_folder(walk, &folder);
    if (!error)
        return;
    entry->fault = arena_format(&walk->survey.arena,
                                "cannot read this folder: %s; move it elsewhere, or start its name "
                                "with a dot",
                                error == ELOOP ? "it is nested too deep" : strerror(error));
    add_file(walk, entry);
}

static bool serves_another_purpose(const struct config *config, const char *path) {
    return strcmp(path, config->path) == 0 || strcmp(path, config->state_dir) == 0 ||
           strcmp(path, config->sandbox.policy_dir) == 0 ||
           (config->log.file && strcmp(path, config->log.file) == 0);
}

static void visit(struct walk *walk, const struct folder *folder, const char *name) {
    struct arena *arena = &walk->survey.arena;
    const char *path = path_resolve(arena, folder->path, name);
    struct surveyed_file entry = { .name = basename(path), .path = path, .real = path };
    if (matches_any(skipped_names, name, 0) || serves_another_purpose(walk->config, path) ||
        lstat(path, &entry.status) < 0)
        return;
    entry.fault = exposure(arena, folder, entry.status.st_uid);
    if (S_ISLNK(entry.status.st_mode) && stat(path, &entry.status) == 0)
        follow_link(arena, &entry);

    if (S_ISDIR(entry.status.st_mode) && walk->is_deep)
        enter(walk, folder, &entry);
    if (S_ISDIR(entry.status.st_mode) || !survey_is_yaml_or_json(name))
        return;
    if (S_ISLNK(entry.status.st_mode))
        entry.fault = "this link leads to no file; mend it or remove it";
    else if (!S_ISREG(entry.status.st_mode))
        entry.fault = "this is not a regular file; remove it";
    else if (entry.status.st_mode & S_IWOTH)
        entry.fault = open_to_all;
    note_link(walk, &entry);
    add_file(walk, &entry);
}

/* Returns an errno, or 0. */
static int walk_folder(struct walk *walk, const struct folder *folder) {
    struct dirent **entries;
    int count = scandir(folder->path, &entries, NULL, alphasort);
    if (count < 0)
        return errno;
    for (int i = 0; i < count; i++) {
        if (walk->survey.count <= MAX_SURVEY_FILES)
            visit(walk, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static struct survey survey_folder(const struct config *config, const char *path, bool is_deep) {
    struct walk walk = { .config = config, .is_deep = is_deep };
    struct folder top = { .path = path };
    if (stat(path, &top.status) < 0 || !realpath(path, walk.real_top))
        return (struct survey){ .error = errno };
    is_first_sight(&walk, &top.status);
    walk.survey.error = walk_folder(&walk, &top);
    drop_map(&walk.seen);
    if (walk.survey.count > MAX_SURVEY_FILES)
        walk.survey.files[MAX_SURVEY_FILES].fault = arena_format(
            &walk.survey.arena, "over %d files come before this one; keep data out of %s",
            MAX_SURVEY_FILES - 1, path);
    return walk.survey;
}

struct survey survey_declarations(const struct config *config) {
    return survey_folder(config, config->tool.registry_dir, true);
}

struct survey survey_policies(const struct config *config) {
    return survey_folder(config, config->sandbox.policy_dir, false);
}

const struct node *survey_read(const struct surveyed_file *file, struct arena *arena,
                               struct faults *faults) {
    if (!file->fault)
        return document_read(file->real, arena, faults);
    node_fault(&(struct node){ .file = file->path, .line = 1 }, faults, "%s", file->fault);
    return NULL;
}
