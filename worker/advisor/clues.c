#include "worker/advisor/clues.h"

#include "sandbox/plan/names.h"

#include <unistd.h>

#define MAX_CLUES 256
#define OF_WRITING "Read-only file system|EROFS|cannot create|cannot touch|cannot remove"
#define OF_A_FILE                                                                                  \
    OF_WRITING "|No such file|ENOENT|EACCES|denied|not found|not exist|cannot|can't|could not|"    \
               "unable to|not a git repo"
#define BEFORE_A_HOST                                                                              \
    "resolve host: |resolve host address |EAI_AGAIN |ENOTFOUND |translate host name |"             \
    "ConnectionPool(host=|tcp: lookup |resolve hostname "
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
#define QUOTES "'\"`‘’"

/* What follows the first of `phrases` that is in `text`, or NULL. */
static const char *after_any(const char *text, const char *phrases) {
    for (struct slice rest = slice_of(phrases), phrase; slice_split(&rest, '|', &phrase);) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "%.*s", SLICE_ARGS(phrase));
        if (strcasestr(text, wanted))
            return strcasestr(text, wanted) + phrase.size;
    }
    return NULL;
}

bool clues_say(const char *text, const char *phrases) {
    return after_any(text, phrases) != NULL;
}

static void add(struct scene *scene, enum sighting_kind kind, const char *path, bool is_sure) {
    *ARENA_PUSH(&scene->arena, scene->sightings, scene->sighting_count) =
        (struct sighting){ kind, is_sure, path, true };
}

static void add_path(struct scene *scene, struct slice word, const char *line, bool is_quoted) {
    while (!is_quoted && word.size && strchr(":,.;)]", word.data[word.size - 1]))
        word.size--;
    bool is_absolute = word.size > 1 && word.data[0] == '/' && word.data[1] != '/';
    if (!is_absolute && (!is_quoted || word.size == 0))
        return;
    const char *path = arena_copy(&scene->arena, word);
    path = is_absolute ? path : names_join(&scene->arena, scene->brief.cwd, path);
    if (clues_say(line, "connect"))
        add(scene, SIGHTING_SOCKET, path, false);
    if (clues_say(line, OF_WRITING)) {
        add(scene, SIGHTING_WRITE, path, true);
        return;
    }
    add(scene, SIGHTING_READ, path, true);
    if (is_absolute && access(path, F_OK) < 0)
        add(scene, SIGHTING_WRITE, path, false);
}

/* As in "/bin/sh: 1: cannot create /srv/x: Read-only file system". */
static const char *after_speaker(const char *line) {
    const char *end = line + strcspn(line, " ");
    return end > line && end[-1] == ':' && strchr(end, ':') ? end : line;
}

static void find_paths(struct scene *scene, const char *line) {
    for (const char *at = after_speaker(line); *at;) {
        size_t opening = strspn(at, QUOTES);
        bool is_quoted = opening > 0 && (at == line || strchr(" (=[", at[-1]));
        at += opening;
        size_t size = strcspn(at, is_quoted ? "'\"`\xe2" : " (='\"");
        add_path(scene, (struct slice){ at, size }, line, is_quoted);
        at += size;
        at += strspn(at, " (=");
    }
}

static void find_host(struct scene *scene, const char *line) {
    const char *name = after_any(line, BEFORE_A_HOST);
    if (!name || scene->brief.has_network)
        return;
    name += strspn(name, QUOTES);
    struct slice host = { name, strspn(name, HOST_LETTERS) };
    scene_add_host(scene, (struct brief_host){ arena_copy(&scene->arena, host), .reason = "" });
}

void clues_gather(struct scene *scene) {
    size_t most = scene->sighting_count + MAX_CLUES;
    struct slice rest = slice_of(scene->brief.errors), piece;
    while (scene->sighting_count < most && slice_split(&rest, '\n', &piece)) {
        const char *line = arena_copy(&scene->arena, slice_head(piece, KiB(8)));
        find_host(scene, line);
        if (clues_say(line, OF_A_FILE))
            find_paths(scene, line);
    }
}
