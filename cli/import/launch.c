#include "cli/import/launch.h"

#include "cli/import/known.h"
#include "cli/import/process.h"
#include "cli/import/runner.h"
#include "common/settings/reading.h"
#include "common/text.h"

#include <unistd.h>

#define SHELL_SYNTAX "|&;<>()$`*?\\\n"

/* "npx" for C:\nodejs\npx.cmd. */
static const char *program_name(struct arena *arena, const char *path) {
    struct slice name = slice_of(path);
    for (const char *at = path; *at; at++)
        name = *at == '/' || *at == '\\' ? slice_of(at + 1) : name;
    name.size -= matches(name.data, "*.exe *.cmd *.bat") ? strlen(".exe") : 0;
    return arena_copy(arena, name);
}

static struct strings words_of(struct arena *arena, const char *line) {
    struct strings words = { 0 };
    for (const char *at = line; *(at += strspn(at, " \t"));) {
        scoped(buffer) struct buffer word = { 0 };
        for (char quote = 0; *at && (quote || !strchr(" \t", *at)); at++) {
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote ^= *at;
            else
                buffer_add_byte(&word, *at);
        }
        strings_add(&words, arena, arena_copy(arena, buffer_slice(&word)));
    }
    return words;
}

static void split_first_word(struct entry *entry) {
    struct strings words = words_of(entry->arena, entry->arguments.items[0]);
    for (size_t i = 1; i < entry->arguments.count; i++)
        strings_add(&words, entry->arena, entry->arguments.items[i]);
    entry->arguments = words;
}

/* Whether a shell's script is one plain command, perhaps after `cd FOLDER &&`, which is taken off.
 */
static bool simplify_script(struct entry *entry, const char **script) {
    const char *joint = strstr(*script, "&&");
    if (!joint)
        return !strpbrk(*script, SHELL_SYNTAX);
    const char *first = arena_format(entry->arena, "%.*s", (int)(joint - *script), *script);
    const char *rest = joint + strlen("&&");
    struct strings words = words_of(entry->arena, first);
    if (strpbrk(first, SHELL_SYNTAX "~") || strpbrk(rest, SHELL_SYNTAX "~") || words.count != 2 ||
        strcmp(words.items[0], "cd") != 0)
        return false;
    entry->cwd = path_resolve(entry->arena, entry->cwd ?: entry->folder, words.items[1]);
    *script = rest + strspn(rest, " \t");
    return true;
}

static bool is_command_line(const char *word) {
    return strchr(word, ' ') && !matches(word, "?:[\\\\/]*") && access(word, F_OK) < 0;
}

static bool is_assignment(const char *word) {
    size_t size = strcspn(word, "=/");
    return size > 0 && word[size] == '=';
}

/* How many words at the start only pass the rest on. */
static size_t wrapper_size(struct entry *entry, const char *name) {
    struct strings words = entry->arguments;
    size_t size = 1;
    if (matches(name, "cmd")) {
        while (size < words.count && matches(words.items[size], "/[cdsq]"))
            size++;
        return size;
    }
    if (matches(name, "sh bash zsh") && words.count == 3 && matches(words.items[1], "-c -lc"))
        return simplify_script(entry, &words.items[2]) ? 2 : 0;
    if (is_assignment(words.items[0]))
        size = 0;
    else if (!matches(name, "env wsl exec") || words.count == 1 || words.items[1][0] == '-')
        return 0;
    for (; size < words.count && is_assignment(words.items[size]); size++) {
        struct slice value = slice_of(words.items[size]), variable;
        if (slice_split(&value, '=', &variable))
            pairs_set(&entry->env, entry->arena, arena_copy(entry->arena, variable), value.data);
    }
    return size;
}

/* The name of the program that is left, or NULL. */
static const char *unwrap(struct entry *entry) {
    while (entry->arguments.count > 0) {
        if (is_command_line(entry->arguments.items[0]))
            split_first_word(entry);
        if (entry->arguments.count == 0)
            break;
        const char *name = program_name(entry->arena, entry->arguments.items[0]);
        size_t size = wrapper_size(entry, name);
        if (size == 0)
            return name;
        entry->arguments = strings_after(entry->arguments, size);
    }
    return NULL;
}

static bool skip_container(struct entry *entry, const char *name) {
    const char *alternative = NULL;
    for (size_t i = 0; i < entry->arguments.count && !alternative; i++) {
        struct slice image = slice_of(entry->arguments.items[i]);
        image.size = strcspn(image.data, ":@");
        const struct known_server *known = known_server(arena_copy(entry->arena, image));
        alternative = known ? known->alternative : NULL;
    }
    return entry_skip(entry,
                      "A sandbox cannot run %s, whose socket would give it the whole host. Change "
                      "the entry to %s, or start the container yourself with an HTTP port and give "
                      "its url; then import again.",
                      name, alternative ?: "the npm or Python package that the image holds");
}

static bool become_remote(struct entry *entry) {
    struct strings words = entry->arguments;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        struct slice value = slice_of(i + 1 < words.count ? words.items[i + 1] : ""), name;
        if (!entry->url && matches(word, "http://* https://*"))
            entry->url = word;
        else if (matches(word, "--header") && slice_split(&value, ':', &name))
            pairs_set(&entry->headers, entry->arena, arena_copy(entry->arena, text_trimmed(name)),
                      arena_copy(entry->arena, text_trimmed(value)));
        else if (matches(word, "--transport"))
            entry->is_sse = matches(value.data, "sse*");
        else if (matches(word, "--*") && !matches(word, "--allow-http --debug --silent"))
            entry_note(entry, "mcp-remote's %.*s has no counterpart here, and was left out.",
                       (int)strcspn(word, "="), word);
    }
    entry->package = (struct package){ 0 };
    entry->arguments = (struct strings){ 0 };
    return entry->url || entry_fail(entry, "It gives mcp-remote no URL.");
}

/* `uv run` would fetch and build at each start; the project's own environment needs neither. */
static bool use_project_environment(struct entry *entry) {
    struct strings words = strings_after(entry->arguments, 1);
    const char *project = entry->cwd ?: entry->folder;
    for (; words.count > 0 && matches(words.items[0], "run -*") && !matches(words.items[0], "-m");
         words = strings_after(words, 1)) {
        if (matches(words.items[0], "--directory --project") && words.count > 1) {
            words = strings_after(words, 1);
            project = path_resolve(entry->arena, project, words.items[0]);
        } else if (matches(words.items[0], "--with* --python -p --extra --group")) {
            words = strings_after(words, 1);
        }
    }
    if (words.count == 0)
        return entry_fail(entry, "It gives uv nothing to run.");
    bool is_script = matches(words.items[0], "*.py -m");
    const char *program = arena_format(entry->arena, "%s/.venv/bin/%s", project,
                                       is_script ? "python" : words.items[0]);
    if (access(program, X_OK) < 0)
        return entry_skip(entry,
                          "%s does not exist. Run `uv sync` in that project, with `uv add` for "
                          "each --with; then import again.",
                          program);
    entry->cwd = project;
    entry->base_policy = "python";
    strings_add(&entry->program, entry->arena, program);
    entry->arguments = strings_after(words, is_script ? 0 : 1);
    return true;
}

static bool find_program(struct entry *entry, const char *name) {
    const char *written = entry->arguments.items[0], *path = NULL;
    if (strchr(written, '/'))
        path = path_resolve(entry->arena, entry->cwd ?: entry->folder, written);
    if (!path || access(path, F_OK) < 0) {
        path = process_find(entry->arena, name);
        if (!path && matches(name, "python py"))
            path = process_find(entry->arena, "python3");
        if (!path)
            return entry_fail(entry, "%s is not on this machine. Install it, and import again.",
                              written);
        if (strcmp(written, strrchr(path, '/') + 1) != 0)
            entry_note(entry, "%s is not on this machine, so it runs %s.", written, path);
    }
    entry->base_policy = matches(name, "node nodejs")  ? "node"
                         : matches(name, "python* py") ? "python"
                                                       : NULL;
    strings_add(&entry->program, entry->arena, path);
    entry->arguments = strings_after(entry->arguments, 1);
    return true;
}

bool launch_understand(struct entry *entry) {
    if (entry->url)
        return true;
    if (entry->cwd)
        entry->cwd = path_resolve(entry->arena, entry->folder, entry->cwd);
    const char *name = unwrap(entry);
    if (!name)
        return entry_fail(entry, "Its command names no program.");
    if (matches(name, "toolgate"))
        return entry_skip(entry, "It is the way to the gateway itself.");
    if (matches(name, "docker podman nerdctl docker-compose"))
        return skip_container(entry, name);
    if (!runner_read(entry, name))
        return false;
    if (matches(entry->package.name ?: name, "mcp-remote"))
        return become_remote(entry);
    if (entry->package.ecosystem)
        return true;
    return matches(name, "uv") ? use_project_environment(entry) : find_program(entry, name);
}
