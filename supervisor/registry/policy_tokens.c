#include "supervisor/registry/policy_tokens.h"

#include "common/files.h"
#include "common/settings/types.h"
#include "supervisor/crypto.h"

#include <fcntl.h>

#define SHORTEST_TOKEN 8
#define LONGEST_SECRET KiB(16)
#define LONGEST_STAND_IN 256
#define MAX_AUTHORITIES_BYTES KiB(100)
#define STAND_IN_DIGITS 24
#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

static bool take_prefix(struct slice *text, struct slice prefix) {
    bool has_it = slice_starts_with(*text, prefix);
    *text = slice_after(*text, has_it ? prefix.size : 0);
    return has_it;
}

static bool add_token_host(const struct setting_value *item, void *field) {
    struct token_hosts *hosts = field;
    struct token_host host;
    struct slice text;
    if (!setting_is_text(item) || !reading_expand(item->reading, item->node, 0, &text))
        return false;
    host.is_plain = !take_prefix(&text, SLICE("https://")) && take_prefix(&text, SLICE("http://"));
    text.size -= slice_ends_with(text, SLICE("/"));
    if (!policy_network_read_rule(item, text, &host.rule))
        return false;
    if (!host.rule.first_port)
        host.rule.first_port = host.rule.last_port = host.is_plain ? HTTP_PORT : HTTPS_PORT;
    if ((host.rule.kind != RULE_NAME && host.rule.prefix != ADDRESS_BITS) ||
        host.rule.first_port != host.rule.last_port)
        return setting_fault(item, "must name each host and port that may have the secret, with "
                                   "no wildcard or range");
    if (!host.is_plain && host.rule.first_port == HTTP_PORT)
        return setting_fault(item, "would use HTTPS on port 80; to send the secret unencrypted, "
                                   "begin the host with http://");
    *ARENA_PUSH(item->reading->arena, hosts->items, hosts->count) = host;
    return true;
}

static bool parse_token_hosts(const struct setting_value *value, void *field) {
    return setting_parse_each(value, add_token_host, field);
}

static bool parse_secret(const struct setting_value *value, void *field) {
    struct slice secret;
    if (!setting_is_text(value) ||
        !reading_expand(value->reading, value->node, EXPAND_SECRET, &secret))
        return false;
    bool fits = secret.size >= SHORTEST_TOKEN && secret.size <= LONGEST_SECRET;
    for (size_t i = 0; i < secret.size; i++)
        fits &= (unsigned char)secret.data[i] >= ' ' && secret.data[i] != '\x7f';
    if (!fits)
        return setting_fault(value, "must be one line of %d to %zu characters, to go in a header",
                             SHORTEST_TOKEN, LONGEST_SECRET);
    *(const char **)field = secret.data;
    return true;
}

static bool parse_stand_in(const struct setting_value *value, void *field) {
    struct slice text = value->node->text;
    if (!setting_is_text(value))
        return false;
    if (text.size < SHORTEST_TOKEN || text.size > LONGEST_STAND_IN ||
        strspn(text.data, UNRESERVED) != text.size)
        return setting_fault(value, "must be %d to %d letters, digits and - . _ ~", SHORTEST_TOKEN,
                             LONGEST_STAND_IN);
    *(const char **)field = text.data;
    return true;
}

static bool parse_authorities(const struct setting_value *value, void *field) {
    scoped(buffer) struct buffer text = { 0 };
    const char *path;
    if (!as_path.parse(value, &path))
        return false;
    if (!file_read(AT_FDCWD, path, MAX_AUTHORITIES_BYTES, &text))
        return setting_fault(value, "names %s, which cannot be read: %m", path);
    if (!strstr(buffer_text(&text), "-----BEGIN CERTIFICATE-----"))
        return setting_fault(value, "names %s, which holds no certificate in PEM", path);
    if (value->reading->files_watched)
        strings_add(value->reading->files_watched, value->reading->arena, path);
    *(struct slice *)field = arena_keep(value->reading->arena, buffer_slice(&text));
    return true;
}

#define KEY(key, field, parser)                                                                    \
    SETTING_AT(struct policy_token, key, field), &(const struct setting_type) {                    \
        .parse = (parser)                                                                          \
    }

static const struct setting token_settings[] = {
    { KEY("value", secret, parse_secret) },
    { KEY("hosts", hosts, parse_token_hosts) },
    { KEY("stand_in", stand_in, parse_stand_in) },
    { KEY("ca_file", authorities, parse_authorities) },
    { 0 },
};

/* It is no secret, and stays the same, since a server may keep it in its home. */
static const char *stand_in_for(const char *name, struct arena *arena) {
    char digest[DIGEST_HEX_SIZE];
    crypto_sha256_hex(slice_of(name), digest);
    return arena_format(arena, "toolgate_stand_in_%.*s", STAND_IN_DIGITS, digest);
}

static bool read_token(const struct setting_value *key, const struct node *map,
                       struct policy_token *token) {
    struct reading *reading = key->reading;
    size_t faults_before = faults_total(reading->faults);
    if (!setting_is_text(key) ||
        !setting_is_map(&(struct setting_value){ reading, key->setting, map },
                        "{NAME: {value: \"${file:token}\", hosts: [api.example.com]}}"))
        return false;
    token->name = key->node->text.data;
    if (!token->name[0] || strchr(token->name, '='))
        return setting_fault(key, "has a name that is empty or holds '='; name a variable");
    settings_apply(reading, token_settings, map, token);
    if (faults_total(reading->faults) > faults_before)
        return false;
    if (!token->secret || token->hosts.count == 0)
        return setting_fault(key, "needs a 'value' for %s, and the 'hosts' that may have it",
                             token->name);
    token->stand_in = token->stand_in ?: stand_in_for(token->name, reading->arena);
    strings_add(&reading->secrets, reading->arena, token->secret);
    return true;
}

static bool parse_tokens(const struct setting_value *value, void *field) {
    struct policy_tokens *tokens = field;
    bool sound = true;
    if (!setting_is_map(value, "{NAME: {value: \"${file:token}\", hosts: [api.example.com]}}"))
        return false;
    for (size_t i = 0; i < value->node->count; i++) {
        struct setting_value key = { value->reading, value->setting, value->node->keys[i] };
        struct policy_token *token = arena_allocate(value->reading->arena, sizeof *token);
        if (read_token(&key, value->node->items[i], token))
            *ARENA_PUSH(value->reading->arena, tokens->items, tokens->count) = *token;
        else
            sound = false;
    }
    return sound;
}

const struct setting_type as_tokens = { "map", .parse = parse_tokens };

static bool disagree_on_a_host(const struct policy_token *one, const struct policy_token *other) {
    for (size_t i = 0; i < one->hosts.count; i++)
        for (size_t j = 0; j < other->hosts.count; j++) {
            const struct token_host *a = &one->hosts.items[i], *b = &other->hosts.items[j];
            if (memcmp(&a->rule, &b->rule, sizeof a->rule) == 0 &&
                (a->is_plain != b->is_plain || !slice_equal(one->authorities, other->authorities)))
                return true;
        }
    return false;
}

static bool is_in_values(struct policy_values values, const char *secret) {
    for (size_t i = 0; i < values.count; i++)
        if (memmem(values.items[i].value.data, values.items[i].value.size, secret, strlen(secret)))
            return true;
    return false;
}

const char *policy_token_problem(const struct policy_token *token, const struct policy *policy) {
    const struct policy_tokens *all = &policy->network.tokens;
    for (size_t i = 0; i < policy->env.count; i++)
        if (strcmp(policy->env.items[i].name, token->name) == 0)
            return "is in 'env' too; take it out of there";
    if (is_in_values(policy->env, token->secret) || is_in_values(policy->files, token->secret) ||
        strstr(token->stand_in, token->secret))
        return "would reach the tool through 'env', 'files' or 'stand_in'; put a stand-in there";
    for (const struct policy_token *other = all->items; other < all->items + all->count; other++) {
        if (other != token && strstr(other->stand_in, token->stand_in))
            return "has a 'stand_in' that is part of another's; change one";
        if (disagree_on_a_host(token, other))
            return "has a host that is also named with another scheme or 'ca_file'; make them "
                   "agree";
    }
    return NULL;
}
