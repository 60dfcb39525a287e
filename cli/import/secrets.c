#include "cli/import/secrets.h"

#include "cli/import/url.h"
#include "common/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PASSWORD_NAMES "*password* *passwd* *passphrase* *pass *_pwd pwd *[-_]pw *secret*"
#define KEY_NAMES                                                                                  \
    "*key *keys *key[-_]id *apikey* *token* *credential* *auth *authorization *cookie* *bearer* "  \
    "key[-_]* *[-_]key[-_]* *[-_]pat *jwt* *session *session[-_]id sig *signature"
#define ABOUT_A_SECRET "*[-_]file *[-_]path *[-_]dir *[-_]type *[-_]mode *[-_]name --no-*"
#define KEY_SHAPES                                                                                 \
    "gh[pousr]_* github_pat_* glpat-* xox?-* sk-* [sr]k_live_* [sr]k_test_* AKIA* AIza* ntn_* "    \
    "hf_* npm_* tvly-* eyJ*"
#define SCHEMES "Bearer Basic Token"
#define DELIMITERS " \t\r\n/?&;=:@,\"'{}[]"
#define SHORTEST_SHAPED_KEY 12
#define SHORTEST_RANDOM_KEY 20
#define SHORTEST_ANYWHERE 8 /* a shorter secret counts only as a word by itself */
#define LONGEST_LABEL 64

static bool is_path(const char *text) {
    return text[0] == '/' && access(text, F_OK) == 0;
}

bool secret_is_named(const char *name, const char *value) {
    if (!value[0] || is_path(value) || matches(value, "true false http://* https://*") ||
        matches(name, ABOUT_A_SECRET))
        return false;
    bool is_count = strlen(value) < SHORTEST_ANYWHERE && !value[strspn(value, "0123456789")];
    return matches(name, PASSWORD_NAMES) || (matches(name, KEY_NAMES) && !is_count);
}

/* Names and versions have a few runs of digits, and keys have many. */
static bool looks_like_key(const char *word) {
    size_t size = strlen(word), changes = 0;
    for (size_t i = 1; i < size; i++)
        changes += isalpha((unsigned char)word[i - 1]) && isdigit((unsigned char)word[i]);
    return (size >= SHORTEST_SHAPED_KEY && matches(word, KEY_SHAPES)) ||
           (size >= SHORTEST_RANDOM_KEY && changes >= 3);
}

static bool has_unknown(const struct entry *entry, const char *text) {
    for (size_t i = 0; i < entry->unknowns.count; i++)
        if (strstr(text, entry->unknowns.items[i]))
            return true;
    return false;
}

void secrets_remember(struct entry *entry, const char *secret) {
    const char *space = strchr(secret, ' ');
    struct slice first = slice_head(slice_of(secret), strcspn(secret, " "));
    if (space && matches(arena_copy(entry->arena, first), SCHEMES))
        secret = space + 1;
    if (secret[0] && !has_unknown(entry, secret))
        strings_add(&entry->secrets, entry->arena, secret);
}

/* The value after a name, as in a query, a connection string, a header or JSON; or "". */
static const char *value_after(struct arena *arena, const char *at) {
    size_t gap = strspn(at, "\\\"' =:");
    if (!memchr(at, '=', gap) && !memchr(at, ':', gap))
        return "";
    const char *value = at + gap;
    bool is_quoted = value[-1] == '"' || value[-1] == '\'';
    const char *ends = is_quoted ? "\"'" : memchr(at, '=', gap) ? "&; " : "\r\n";
    return arena_copy(arena, (struct slice){ value, strcspn(value, ends) });
}

static void find_in_words(struct entry *entry, const char *text) {
    for (const char *at = text; *(at += strspn(at, DELIMITERS));) {
        const char *word = arena_copy(entry->arena, (struct slice){ at, strcspn(at, DELIMITERS) });
        at += strlen(word);
        if (matches(word, PASSWORD_NAMES " " KEY_NAMES)) {
            const char *value = value_after(entry->arena, at);
            if (secret_is_named(word, value))
                secrets_remember(entry, value);
        }
        if (looks_like_key(word))
            secrets_remember(entry, word);
        else if (matches(word, "Bearer") && *at == ' ')
            secrets_remember(
                entry, arena_copy(entry->arena, (struct slice){ at + 1, strcspn(at + 1, "\"' ") }));
    }
}

static void find_in(struct entry *entry, const char *name, const char *value) {
    struct url url;
    if (secret_is_named(name, value)) {
        secrets_remember(entry, value);
    } else if (url_find(value, &url)) {
        if (url.secret.size)
            secrets_remember(entry, arena_copy(entry->arena, url.secret));
        if (matches(name, "*webhook*") && url.rest[0] == '/')
            secrets_remember(entry, url.rest + 1);
        find_in_words(
            entry,
            arena_copy(entry->arena, (struct slice){ value, (size_t)(url.scheme.data - value) }));
        find_in(entry, "", url.rest);
    } else if (!is_path(value)) {
        find_in_words(entry, value);
    }
}

static void find_in_pairs(struct entry *entry, struct pairs pairs) {
    for (size_t i = 0; i < pairs.count; i++)
        find_in(entry, pairs.items[i].name, pairs.items[i].value);
}

void secrets_find(struct entry *entry) {
    const char *option = "";
    find_in(entry, "", entry->url ?: "");
    find_in_pairs(entry, entry->headers);
    find_in_pairs(entry, entry->env);
    for (size_t i = 0; i < entry->arguments.count; i++) {
        const char *word = entry->arguments.items[i], *equals = strchr(word, '=');
        if (word[0] == '-' && equals)
            find_in(entry,
                    arena_copy(entry->arena, (struct slice){ word, (size_t)(equals - word) }),
                    equals + 1);
        else
            find_in(entry, word[0] == '-' ? "" : option, word);
        option = word[0] == '-' && !equals ? word : "";
    }
}

/* The longest of `candidates` that stands at `at`, or "". */
static const char *longest_at(struct strings candidates, const char *text, const char *at) {
    const char *best = "";
    for (size_t i = 0; i < candidates.count; i++) {
        const char *candidate = candidates.items[i];
        size_t size = strlen(candidate);
        if (size <= strlen(best) || strncmp(at, candidate, size) != 0)
            continue;
        bool is_word = (at == text || !isalnum((unsigned char)at[-1])) &&
                       !isalnum((unsigned char)at[size]) && strncmp(at + size, "://", 3) != 0;
        if (is_word || size >= SHORTEST_ANYWHERE || candidate[0] == '$')
            best = candidate;
    }
    return best;
}

static bool is_free_for(const struct entry *entry, const char *path, const char *secret) {
    scoped(buffer) struct buffer held = { 0 };
    if (pairs_get(entry->secret_files, path))
        return false;
    if (!file_read(AT_FDCWD, path, MiB(1), &held))
        return errno != EFBIG && errno != EISDIR;
    return slice_is(buffer_slice(&held), secret);
}

static const char *file_for(struct entry *entry, const char *folder, const char *label,
                            const char *secret) {
    for (size_t i = 0; i < entry->secret_files.count; i++)
        if (strcmp(entry->secret_files.items[i].value, secret) == 0)
            return entry->secret_files.items[i].name;
    char *name = arena_copy(entry->arena, slice_head(slice_of(label), LONGEST_LABEL));
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '-' ? *at : '_';
    const char *path = arena_format(entry->arena, "%s/%s.%s", folder, entry->name, name);
    for (unsigned copy = 2; !is_free_for(entry, path, secret); copy++)
        path = arena_format(entry->arena, "%s/%s.%s.%u", folder, entry->name, name, copy);
    pairs_set(&entry->secret_files, entry->arena, path, secret);
    return path;
}

static void add_literally(struct buffer *out, const char *text, const char *at) {
    if ((at == text && *at == '~') || (at[0] == '$' && at[1] == '{'))
        buffer_add_byte(out, '$');
    buffer_add_byte(out, *at);
}

const char *as_literal(struct arena *arena, const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = text; *at; at++)
        add_literally(&out, text, at);
    return arena_copy(arena, buffer_slice(&out));
}

const char *secrets_conceal(struct entry *entry, const char *folder, const char *label,
                            const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = text; *at;) {
        const char *unknown = longest_at(entry->unknowns, text, at);
        const char *secret = unknown[0] ? unknown : longest_at(entry->secrets, text, at);
        if (!secret[0]) {
            add_literally(&out, text, at++);
            continue;
        }
        const char *path = file_for(entry, folder, label, secret);
        buffer_format(&out, "${file:%s}", path);
        at += strlen(secret);
        if (unknown[0]) {
            entry->state = ENTRY_UNFINISHED;
            entry_note(entry, "%s has no value here. Put it in %s", unknown, path);
        }
    }
    return arena_copy(entry->arena, buffer_slice(&out));
}

const char *secrets_scrub(const struct entry *entry, const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = text; *at;) {
        size_t size = strlen(longest_at(entry->secrets, text, at));
        buffer_add(&out, size ? SLICE("***") : (struct slice){ at, 1 });
        at += MAX(size, 1);
    }
    return arena_copy(entry->arena, buffer_slice(&out));
}
