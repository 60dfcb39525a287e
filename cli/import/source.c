#include "cli/import/source.h"

#include "cli/import/saved.h"
#include "cli/import/variables.h"
#include "common/files.h"
#include "common/json/scan.h"
#include "common/settings/reading.h"

#define URL_KEYS "url serverUrl httpUrl"
#define UNDERSTOOD_KEYS                                                                            \
    URL_KEYS " type transport transportType command args env envFile cwd headers disabled "        \
             "enabled name description version gallery"

/* A file in the home, or among its settings, serves whichever project is open. */
static const char *workspace_of(const char *path, struct arena *arena) {
    const char *folder = path_folder(arena, path), *home = home_folder();
    if (matches(folder, "*/.vscode */.cursor */.claude"))
        folder = path_folder(arena, folder);
    bool is_personal = path_is_within(home, folder) || matches(path, "*/.claude.json") ||
                       matches(folder, "*/.config/* */User */User/profiles/* /dev /dev/fd");
    return is_personal ? NULL : folder;
}

static bool lists(struct slice array, const char *text) {
    for (struct span_walk walk = span_walk(array); span_next(&walk);)
        if (span_is(walk.value, text))
            return true;
    return false;
}

static void add_servers(struct entries *entries, struct slice holder, struct entry like) {
    static const char *const keys[] = { "mcpServers", "servers", "mcp.servers" };
    like.inputs = span_member(holder, "inputs");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        for (struct span_walk walk = span_walk(span_member(holder, keys[i]));
             span_next(&walk) && walk.in_object && entries->count <= MAX_ENTRIES;) {
            like.label = scalar_text(like.arena, walk.key);
            like.json = walk.value;
            like.is_disabled = lists(span_member(holder, "disabledMcpServers"), like.label);
            *ARENA_PUSH(like.arena, entries->items, entries->count) = like;
        }
}

bool source_list(const char *path, struct arena *arena, struct entries *entries,
                 struct error *err) {
    struct slice text, root;
    if (!saved_read(path, arena, &text, err))
        return false;
    if (!span_scan(saved_as_json(text, arena), &root, err))
        return fail(err, ERR_PARSE, "%s is not JSON: %s", path, err->message);
    struct entry like = { arena, .workspace = workspace_of(path, arena) };
    like.folder = like.workspace ?: path_folder(arena, path);
    add_servers(entries, root, like);
    add_servers(entries, span_member(root, "mcp"), like);
    add_servers(entries, span_member(span_member(root, "settings"), "mcp"), like);
    for (struct span_walk walk = span_walk(span_member(root, "projects"));
         span_next(&walk) && walk.in_object;) {
        like.project = scalar_text(arena, walk.key);
        like.folder = like.workspace = path_resolve(arena, "/", like.project);
        add_servers(entries, walk.value, like);
    }
    if (entries->count > MAX_ENTRIES)
        return fail(err, ERR_TOO_LARGE, "%s has over %d servers; divide it", path, MAX_ENTRIES);
    return entries->count > 0 ||
           fail(err, ERR_PARSE,
                "%s lists no server; they belong under \"mcpServers\", or \"servers\" for VS Code",
                path);
}

static bool read_text(struct entry *entry, struct slice value, const char *key, const char **text) {
    if (span_kind(value) <= SPAN_NULL)
        return true;
    const char *written = scalar_text(entry->arena, value);
    if (!written)
        return entry_fail(entry, "In \"%s\", a list or an object stands where text should.", key);
    scoped(buffer) struct buffer spare = { 0 };
    if (span_kind(value) == SPAN_STRING && span_characters(value, &spare).size != strlen(written))
        return entry_fail(entry, "\"%s\" holds a NUL character, which no program can be given.",
                          key);
    *text = variables_expand(entry, written);
    return true;
}

static bool read_member(struct entry *entry, const char *key, const char **text) {
    return read_text(entry, span_member(entry->json, key), key, text);
}

static bool read_words(struct entry *entry, const char *key) {
    struct slice list = span_member(entry->json, key);
    if (span_kind(list) > SPAN_NULL && span_kind(list) != SPAN_ARRAY)
        return entry_fail(entry, "\"%s\" must be a list, as in [\"-y\", \"PACKAGE\"].", key);
    for (struct span_walk walk = span_walk(list); span_next(&walk);) {
        const char *word = NULL;
        if (!read_text(entry, walk.value, key, &word))
            return false;
        if (word)
            strings_add(&entry->arguments, entry->arena, word);
    }
    return true;
}

static bool read_pairs(struct entry *entry, const char *key, struct pairs *pairs) {
    struct slice object = span_member(entry->json, key);
    if (span_kind(object) > SPAN_NULL && span_kind(object) != SPAN_OBJECT)
        return entry_fail(entry, "\"%s\" must be an object, as in {\"NAME\": \"value\"}.", key);
    for (struct span_walk walk = span_walk(object); span_next(&walk);) {
        const char *value = NULL;
        if (!read_text(entry, walk.value, key, &value))
            return false;
        if (value)
            pairs_set(pairs, entry->arena, scalar_text(entry->arena, walk.key), value);
    }
    return true;
}

static bool read_env_file(struct entry *entry) {
    const char *path = NULL;
    struct slice text;
    struct error err;
    if (!read_member(entry, "envFile", &path))
        return false;
    if (!path)
        return true;
    if (!saved_read(path_resolve(entry->arena, entry->folder, path), entry->arena, &text, &err))
        return entry_fail(entry, "Its \"envFile\" is needed: %s.", err.message);
    entry->env = saved_as_pairs(slice_head(text, MAX_ENTRY_BYTES), entry->arena);
    return text.size <= MAX_ENTRY_BYTES ||
           entry_fail(entry, "Its \"envFile\" is over %zu KiB.", MAX_ENTRY_BYTES / KiB(1));
}

static bool read_command(struct entry *entry) {
    const char *program = NULL;
    if (span_kind(span_member(entry->json, "command")) == SPAN_ARRAY)
        return read_words(entry, "command") && read_words(entry, "args");
    if (!read_member(entry, "command", &program))
        return false;
    if (!program || !program[0])
        return entry_fail(entry, "It has neither a \"command\" nor a \"url\".");
    strings_add(&entry->arguments, entry->arena, program);
    return read_words(entry, "args");
}

static void note_other_keys(struct entry *entry) {
    for (struct span_walk walk = span_walk(entry->json); span_next(&walk);) {
        const char *key = scalar_text(entry->arena, walk.key);
        if (!matches(key, UNDERSTOOD_KEYS) && !slice_is(walk.value, "[]"))
            entry_note(entry, "\"%s\" has no counterpart here, and was left out.", key);
    }
}

bool source_read(struct entry *entry) {
    struct slice json = entry->json;
    if (span_kind(json) != SPAN_OBJECT)
        return entry_fail(entry, "It must be an object, with a \"command\" or a \"url\".");
    if (json.size > MAX_ENTRY_BYTES)
        return entry_fail(entry, "It is over %zu KiB.", MAX_ENTRY_BYTES / KiB(1));
    entry->is_disabled |=
        matches(scalar_text(entry->arena, span_member(json, "disabled")) ?: "", "true") ||
        slice_is(span_member(json, "enabled"), "false");
    entry->is_sse = span_is(span_member(json, "type"), "sse");
    note_other_keys(entry);
    for (struct slice rest = SLICE(URL_KEYS), key; slice_split(&rest, ' ', &key);)
        if (!read_member(entry, arena_copy(entry->arena, key), &entry->url))
            return false;
    if (entry->url && entry->url[0])
        return read_pairs(entry, "headers", &entry->headers);
    entry->url = NULL;
    return read_env_file(entry) && read_pairs(entry, "env", &entry->env) &&
           read_member(entry, "cwd", &entry->cwd) && read_command(entry);
}
