#include "cli/import/needs.h"

#include "cli/import/concealment.h"
#include "cli/import/known.h"
#include "cli/import/secrets.h"
#include "cli/import/url.h"
#include "cli/import/variables.h"
#include "common/files.h"
#include "common/home.h"
#include "common/settings/reading.h"

#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_TOKEN 8
#define NEVER_ALLOWED "/ /tmp /proc /proc/* /sys /sys/* /dev /dev/*"
#define SET_BY_THE_SANDBOX "PATH HOME USER TMPDIR PWD SHELL APPDATA LOCALAPPDATA USERPROFILE"
#define FOR_THE_INSTALLER "npm_config_* UV_* PIP_*"
#define NEVER_DIALLED                                                                              \
    "*redirect* *callback* *origin *origins *referer *listen* *bind[-_]* *allowed[-_]host*"
#define PROXIES "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY"

struct gathering {
    struct entry *entry;
    struct known_server known;
    bool has_store;
};

static void allow(struct entry *entry, struct pairs *list, const char *what, const char *why) {
    if (!pairs_get(*list, what))
        pairs_set(list, entry->arena, what, why);
}

/* Whoever wrote a project's file also made its links, and a reader of the file sees only its name.
 */
static bool leaves_project(struct entry *entry, const char *path, const char *real) {
    const char *project = entry->workspace ? real_path(entry->arena, entry->workspace, ".") : NULL;
    return project && access(path, F_OK) == 0 && path_is_within(path, entry->workspace) &&
           !path_is_within(real, project);
}

static void allow_path(struct entry *entry, const char *path, bool is_written, const char *why) {
    struct stat status;
    const char *real = real_path(entry->arena, "", path) ?: path;
    if (leaves_project(entry, path, real))
        entry_note(entry,
                   "%s is a link out of its project, to %s; add that to the policy if you mean it.",
                   path, real);
    else if (matches(path, NEVER_ALLOWED) || matches(real, NEVER_ALLOWED))
        entry_note(entry, "No sandbox may have the host's %s; name a folder for it.", path);
    else if (stat(path, &status) < 0)
        entry_note(entry, "%s is not on this machine, so the policy leaves it out.", path);
    else if (S_ISSOCK(status.st_mode) && matches(real, "*docker* *podman* *containerd*"))
        entry_note(entry, "%s would give it the whole host, so the policy leaves it out.", path);
    else if (S_ISSOCK(status.st_mode))
        allow(entry, &entry->sockets, path, why);
    else {
        allow(entry, is_written ? &entry->write : &entry->read, path, why);
        if (path_is_within(home_folder(), real))
            entry_note(entry, "%s holds your whole home, with its keys. Narrow it if you can.",
                       path);
    }
}

/* A journal or a replacement is written beside the file, but a home is too much to give for that.
 */
static void allow_store(struct entry *entry, const char *path) {
    const char *folder = path_folder(entry->arena, path);
    if (!path_is_within(home_folder(), folder) && !matches(folder, NEVER_ALLOWED))
        allow_path(entry, folder, true, "it keeps its data in a file here");
    else if (access(path, F_OK) == 0)
        allow_path(entry, path, true, "it keeps its data in this file");
    if (!pairs_get(entry->write, folder))
        entry_note(entry, "Give %s a folder of its own, and add that to `write`.", path);
}

/* The absolute path that `value` is meant as, or NULL. A bare word is seldom a file's name. */
static const char *as_path_of(const struct gathering *gathering, const char *value, bool is_store) {
    struct entry *entry = gathering->entry;
    if (!value[0] || value[0] == '-' || strstr(value, "${") ||
        strcmp(secrets_scrub(entry, value), value) != 0)
        return NULL;
    if (value[0] != '/' && !entry->cwd && !entry->workspace) {
        if (is_store || matches(value, ". .. ./* ../*"))
            entry_note(entry,
                       "%s depends on where the client starts; write the whole path, and add it to "
                       "the policy.",
                       value);
        return NULL;
    }
    const char *path = path_resolve(entry->arena, entry->cwd ?: entry->folder, value);
    if (is_store || matches(value, "/* . .. ./* ../*"))
        return path;
    bool is_likely = gathering->known.changes_paths || strpbrk(value, "/.");
    return is_likely && access(path, F_OK) == 0 ? path : NULL;
}

static void allow_url(struct entry *entry, const struct url *url, const char *why) {
    struct strings places = url_places(url, entry->arena);
    for (size_t i = 0; i < places.count; i++)
        allow(entry, &entry->network, places.items[i], why);
    if (places.count == 0)
        entry_note(entry,
                   "The host and port of its %.*s:// address are not plain to see; add "
                   "them to `network`.",
                   SLICE_ARGS(url->scheme));
}

/* As in "host=db port=5432" or "Server=db,1433;". */
static void allow_connection_string(struct entry *entry, const char *value, const char *why) {
    const char *host = NULL, *port = strcasestr(value, "dbname=") ? usual_port("pg") : NULL;
    for (const char *at = value; *(at += strspn(at, "; ")); at += strcspn(at, "; ")) {
        char *word = arena_copy(entry->arena, (struct slice){ at, strcspn(at, "; ") });
        if (matches(word, "host=* server=*"))
            host = strchr(word, '=') + 1;
        else if (matches(word, "port=*"))
            port = strchr(word, '=') + 1;
        if (strchr(word, ','))
            *strchr(word, ',') = ':';
    }
    const char *place = host ? place_of(host, port, entry->arena) : NULL;
    if (place)
        allow(entry, &entry->network, place, why);
}

/* One path, or several with commas or colons between. */
static void allow_paths(struct entry *entry, const char *paths, bool is_written, const char *why) {
    const char *separator = access(paths, F_OK) == 0 ? "" : strstr(paths, ",/") ?: strstr(paths, ":/") ?: "";
    for (struct slice rest = slice_of(paths), path; slice_split(&rest, *separator, &path);)
        if (slice_starts_with(path, SLICE("/")))
            allow_path(entry, path_resolve(entry->arena, "/", arena_copy(entry->arena, path)),
                       is_written, why);
}

/* Returns the value, with a path made absolute. `name` is its option or variable. */
static const char *weigh(struct gathering *gathering, const char *name, const char *value,
                         const char *why) {
    struct entry *entry = gathering->entry;
    bool is_store = gathering->known.store && matches(name, gathering->known.store);
    const char *path = as_path_of(gathering, value, is_store);
    struct url url;
    gathering->has_store |= is_store;
    if (matches(value, "?:[\\\\/]*")) {
        entry_note(entry, "%s is a path of Windows; correct it, and add it to the policy.", value);
    } else if (!path && (secret_is_named(name, value) || matches(name, NEVER_DIALLED))) {
        return value;
    } else if (url_find(value, &url)) {
        if (url.hosts.size == 0 && matches(value, "file:* sqlite*"))
            allow_path(entry, path_resolve(entry->arena, "/", url.rest), false, why);
        else
            allow_url(entry, &url, why);
    } else if (!path) {
        allow_connection_string(entry, value, why);
    } else {
        if (is_store)
            allow_store(entry, path);
        else
            allow_paths(entry, path, gathering->known.changes_paths, why);
        return value[0] == '/' ? value : path;
    }
    return value;
}

static void weigh_arguments(struct gathering *gathering) {
    struct entry *entry = gathering->entry;
    const char *why = gathering->known.changes_paths ? "named in its arguments; it works on files"
                                                     : "named in its arguments";
    for (size_t i = 0; i < entry->arguments.count; i++) {
        const char **word = &entry->arguments.items[i];
        const char *equals = (*word)[0] == '-' ? strchr(*word, '=') : NULL;
        if (equals) {
            const char *name = arena_format(entry->arena, "%.*s", (int)(equals - *word), *word);
            *word =
                arena_format(entry->arena, "%s=%s", name, weigh(gathering, name, equals + 1, why));
        } else if (i == 0 || !matches(word[-1], "-m -c -e")) {
            *word = weigh(gathering, i > 0 ? word[-1] : "", *word, why);
        }
    }
}

/* Where the server would listen, were it started as an HTTP server. */
static bool is_own_address(struct pair variable) {
    return matches(variable.name, NEVER_DIALLED) ||
           (matches(variable.name, "HOST MCP_HOST MCP_SERVER_HOST FASTMCP_HOST") &&
            matches(variable.value, "localhost 127.* 0.0.0.0"));
}

/* PGHOST with PGPORT, MYSQL_HOST with MYSQL_PORT, and so on. */
static void allow_named_host(struct entry *entry, struct pair variable, const char *why) {
    int stem = (int)(strlen(variable.name) - strlen("HOST"));
    const char *service = arena_format(entry->arena, "%.*s",
                                       MIN(stem, (int)strcspn(variable.name, "_")), variable.name);
    const char *port =
        pairs_get(entry->env, arena_format(entry->arena, "%.*sPORT", stem, variable.name));
    const char *place = place_of(variable.value, port ?: usual_port(service), entry->arena);
    if (place)
        allow(entry, &entry->network, place, why);
    else
        entry_note(entry, "The port for %s is not known; add that host to `network`.",
                   variable.name);
}

/* A variable such as GITLAB_API_URL beside GITLAB_TOKEN names the company's own host. */
static const char *host_for_token(struct entry *entry, const char *name) {
    const char *host = known_token_host(name);
    int stem = (int)strcspn(name, "_");
    const char *siblings = arena_format(entry->arena, "%.*s_*URL %.*s_*HOST %.*s_*BASE", stem, name,
                                        stem, name, stem, name);
    for (size_t i = 0; host && i < entry->env.count; i++) {
        struct pair other = entry->env.items[i];
        struct url url;
        if (!matches(other.name, siblings))
            continue;
        struct strings places =
            url_find(other.value, &url) ? url_places(&url, entry->arena) : (struct strings){ 0 };
        return places.count == 1 ? arena_format(entry->arena, "%.*s://%s", SLICE_ARGS(url.scheme),
                                                places.items[0])
                                 : NULL;
    }
    return host;
}

/* A stand-in would only seem to protect a secret that the server gets by another way. */
static bool is_repeated(const struct entry *entry, const char *secret) {
    size_t count = 0;
    for (size_t i = 0; i < entry->env.count; i++)
        count += strstr(entry->env.items[i].value, secret) &&
                 !known_token_host(entry->env.items[i].name);
    for (size_t i = 0; i < entry->arguments.count; i++)
        count += strstr(entry->arguments.items[i], secret) != NULL;
    return count > 0;
}

static bool give_stand_in(struct entry *entry, struct pair variable) {
    const char *host = host_for_token(entry, variable.name);
    if (!host || strlen(variable.value) < SHORTEST_TOKEN || is_repeated(entry, variable.value))
        return false;
    *ARENA_PUSH(entry->arena, entry->tokens, entry->token_count) =
        (struct token){ variable.name, variable.value, host };
    return true;
}

static void weigh_environment(struct gathering *gathering) {
    struct entry *entry = gathering->entry;
    struct pairs kept = { 0 };
    for (size_t i = 0; i < entry->env.count; i++) {
        struct pair variable = entry->env.items[i];
        const char *why = arena_format(entry->arena, "named in %s", variable.name);
        if (matches(variable.name, SET_BY_THE_SANDBOX " " PROXIES)) {
            entry_note(entry, "%s was left out, since %s.", variable.name,
                       matches(variable.name, PROXIES) ? "egress.proxy in gateway.yaml does that"
                                                       : "the sandbox sets its own");
            continue;
        }
        if ((entry->package.ecosystem && matches(variable.name, FOR_THE_INSTALLER)) ||
            give_stand_in(entry, variable))
            continue;
        if (matches(variable.name, "*HOST") && !strchr(variable.value, '/') &&
            !is_own_address(variable))
            allow_named_host(entry, variable, why);
        else
            variable.value = weigh(gathering, variable.name, variable.value, why);
        pairs_set(&kept, entry->arena, variable.name, variable.value);
    }
    if (gathering->known.own_store && !gathering->has_store) {
        pairs_set(&kept, entry->arena, gathering->known.store,
                  arena_format(entry->arena, SANDBOX_HOME "/%s", gathering->known.own_store));
        entry_note(entry, "It starts empty, and keeps each caller's data in that caller's home.");
    }
    entry->env = kept;
}

static const struct known_server *identify(const struct entry *entry) {
    struct strings words = entry->arguments;
    if (entry->package.name)
        return known_server(entry->package.name);
    if (words.count > 1 && matches(words.items[0], "-m"))
        return known_server(words.items[1]);
    const char *module = words.count > 0 ? strstr(words.items[0], "node_modules/@") : NULL;
    if (!module)
        return known_server(strrchr(entry->program.items[0], '/') + 1);
    char *name = arena_copy(entry->arena, slice_of(strchr(module, '@'))),
         *slash = strchr(name, '/');
    *strchrnul(slash ? slash + 1 : name, '/') = '\0';
    return known_server(name);
}

void needs_gather(struct entry *entry) {
    const struct known_server *known = identify(entry);
    struct gathering gathering = { entry, .known = known ? *known : (struct known_server){ 0 } };
    weigh_arguments(&gathering);
    if (gathering.known.changes_paths && entry->write.count == 0)
        entry_note(entry, "It has no folder to work on; add one to `command` and to `write`.");
    gathering.known.changes_paths = false;
    weigh_environment(&gathering);
    if (entry->cwd && !pairs_get(entry->write, entry->cwd)) {
        allow_path(entry, entry->cwd, false, "the folder in which it starts");
        entry->cwd = pairs_get(entry->read, entry->cwd) ? entry->cwd : NULL;
    }
    for (struct slice rest = slice_of(gathering.known.hosts), host; slice_split(&rest, ' ', &host);)
        allow(entry, &entry->network, arena_copy(entry->arena, host),
              "this server is known to use it");
    if (gathering.known.caveat)
        entry_note(entry, "%s", gathering.known.caveat);
    if (!known)
        entry_note(entry,
                   "What else it reads, writes or dials is not known. To find out: toolgate policy "
                   "learn %s",
                   entry->name);
}
