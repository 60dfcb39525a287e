#include "cli/import/secrets.h"

#include "cli/import/url.h"

#include <ctype.h>
#include <unistd.h>

#define PASSWORD_NAMES                                                                             \
    "*password* *passwd* *passphrase* *pass *pass[0-9] *_pwd pwd *[-_]pw *secret* pin *[-_]pin "   \
    "*mnemonic*"
#define KEY_NAMES                                                                                  \
    "*key *keys *key[-_]id *apikey* *token* *credential* *auth *authorization *cookie* *bearer* "  \
    "key[-_]* *[-_]key[-_]* *[-_]pat *jwt* *session *session[-_]id sig *signature"
#define ABOUT_A_SECRET "*[-_]file *[-_]path *[-_]dir *[-_]type *[-_]mode *[-_]name --no-*"
#define DESCRIPTIVE_NAMES                                                                          \
    "*host* *user* *name *mail *region *model *project* *profile *database *_db *_id *env lang "   \
    "lc_* tz"
#define KEY_SHAPES                                                                                 \
    "gh[pousr]_* github_pat_* glpat-* xox?-* sk-* [sr]k_live_* [sr]k_test_* AKIA* AIza* ntn_* "    \
    "hf_* npm_* tvly-* eyJ*"
#define WEBHOOKS "hooks.* */webhook*/?*"
#define SCHEMES "Bearer Basic Token"
#define DELIMITERS " \t\r\n/?&;=:@,\"'{}[]"
#define SHORTEST_SHAPED_KEY 12
#define SHORTEST_RANDOM_KEY 20
#define SHORTEST_KEY 8

static bool is_path(const char *text) {
    return text[0] == '/' && access(text, F_OK) == 0;
}

bool secret_is_named(const char *name, const char *value) {
    if (!value[0] || is_path(value) || matches(value, "true false") ||
        matches(name, ABOUT_A_SECRET))
        return false;
    if (matches(value, "http://* https://*"))
        return matches(name, "*password *secret");
    bool is_count = strlen(value) < SHORTEST_KEY && !value[strspn(value, "0123456789")];
    return matches(name, PASSWORD_NAMES) || (matches(name, KEY_NAMES) && !is_count);
}

bool secret_may_be_kept_in(const char *variable, const char *value) {
    return strlen(value) >= SHORTEST_KEY && !matches(value, "/* ./* ../* *://*") &&
           !matches(variable, DESCRIPTIVE_NAMES " " ABOUT_A_SECRET);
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

/* The value after `name`, which ends at `at`: as in a query, a connection string, a header, JSON or
 * a shell's command; or "". */
static const char *value_after(struct arena *arena, const char *name, const char *at) {
    size_t gap = strspn(at, "\\\"' =:");
    const char *value = at + gap, *ends = "\r\n";
    bool is_option = name[0] == '-' && *at == ' ' && *value != '-';
    if (!is_option && !memchr(at, '=', gap) && !memchr(at, ':', gap))
        return "";
    if (value[-1] == '"' || value[-1] == '\'')
        ends = value[-2] == value[-1] ? value : value[-1] == '"' ? "\"" : "'";
    else if (*at == '=' && (strcmp(name, "Password") == 0 || strcasecmp(name, "Pwd") == 0))
        ends = ";"; /* as ODBC and .NET write it, with spaces and ampersands unescaped */
    else if (is_option || memchr(at, '=', gap))
        ends = "&; \r\n";
    return arena_copy(arena, (struct slice){ value, strcspn(value, ends) });
}

static void find_in_words(struct entry *entry, const char *text) {
    for (const char *at = text; *(at += strspn(at, DELIMITERS));) {
        const char *word = arena_copy(entry->arena, (struct slice){ at, strcspn(at, DELIMITERS) });
        at += strlen(word);
        if (matches(word, PASSWORD_NAMES " " KEY_NAMES)) {
            const char *value = value_after(entry->arena, word, at);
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

static void remember_between(struct entry *entry, const char *start, const char *end) {
    secrets_remember(entry,
                     arena_copy(entry->arena, (struct slice){ start, (size_t)(end - start) }));
}

static void find_in_url(struct entry *entry, const char *name, const struct url *url) {
    if (url->secret.size)
        secrets_remember(entry, arena_copy(entry->arena, url->secret));
    const char *end = url->rest + strcspn(url->rest, " \"'");
    const char *place =
        arena_format(entry->arena, "%.*s", (int)(end - url->hosts.data), url->hosts.data);
    if (url->rest[0] == '/' && (matches(name, "*webhook*") || matches(place, WEBHOOKS)))
        remember_between(entry, url->rest + 1, end);
}

/* A host's name may look like a key, so words are sought only around those. */
static void find_in_text(struct entry *entry, const char *name, const char *text) {
    struct url url;
    for (const char *at = text; url_find(at, &url); at = url.hosts.data, text = url.rest) {
        if (url.scheme.data > text)
            find_in_words(entry,
                          arena_format(entry->arena, "%.*s", (int)(url.scheme.data - text), text));
        find_in_url(entry, name, &url);
    }
    find_in_words(entry, text);
}

static void find_in(struct entry *entry, const char *name, const char *value) {
    const char *colon = strchr(value, ':');
    if (secret_is_named(name, value))
        secrets_remember(entry, value);
    else if (colon && matches(name, "-u --user"))
        secrets_remember(entry, colon + 1);
    else if (!is_path(value))
        find_in_text(entry, name, value);
    const char *network = strstr(value, "@tcp(") ?: strstr(value, "@unix("); /* Go's MySQL driver */
    if (network && colon && colon < network && !matches(colon, "://*"))
        remember_between(entry, colon + 1, network);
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
        if (matches(option, "--*password") && matches(word, "-[!-]?*"))
            secrets_remember(entry, word);
        else if (word[0] == '-' && equals)
            find_in(entry,
                    arena_copy(entry->arena, (struct slice){ word, (size_t)(equals - word) }),
                    equals + 1);
        else
            find_in(entry, word[0] == '-' ? "" : option, word);
        option = word[0] == '-' && !equals ? word : "";
    }
}
