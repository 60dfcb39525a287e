#include "common/settings/credential.h"

#include "common/files.h"
#include "common/settings/oauth2.h"
#include "common/settings/remote.h"
#include "common/settings/types.h"
#include "common/tls.h"

#include <fcntl.h>

#define TYPES "bearer api_key basic client_certificate client_credentials token_exchange"

static bool parse_expanded(const struct setting_value *value, unsigned flags, const char **field) {
    struct slice text;
    if (!setting_is_text(value) || !reading_expand(value->reading, value->node, flags, &text))
        return false;
    const char *amiss = secret_is_amiss(text);
    if (amiss)
        return setting_fault(value, "%s", amiss);
    *field = text.data;
    return true;
}

static bool parse_name(const struct setting_value *value, void *field) {
    const char **name = field;
    return parse_expanded(value, EXPAND_SECRET, name) &&
           (strlen(*name) <= KiB(1) || setting_fault(value, "must be at most 1 KiB"));
}

/* One that is written out is as secret as one that expands. */
static bool parse_secret(const struct setting_value *value, void *field) {
    struct reading *reading = value->reading;
    const char **secret = field;
    if (!parse_expanded(value, EXPAND_SECRET, secret))
        return false;
    if (!strings_have(reading->secrets, *secret))
        strings_add(&reading->secrets, reading->arena, *secret);
    return true;
}

static bool parse_parameter(const struct setting_value *value, void *field) {
    const char **name = field;
    return as_label.parse(value, name) &&
           (is_header_name(slice_of(*name)) ||
            setting_fault(value, "must be a name, such as X-API-Key; the secret goes in 'value'"));
}

static bool parse_prefix(const struct setting_value *value, void *field) {
    if (!setting_is_text(value))
        return false;
    if (has_control(value->node->text) || value->node->text.size > MAX_NAME_BYTES)
        return setting_fault(value, "must be a short text on one line, such as \"Token \"");
    *(const char **)field = value->node->text.data;
    return true;
}

static bool parse_pem(const struct setting_value *value, const char *mark, struct slice *field) {
    struct reading *reading = value->reading;
    scoped(buffer) struct buffer pem = { 0 };
    const char *path;
    if (!as_path.parse(value, &path))
        return false;
    strings_add(reading->files_read, reading->arena, path);
    if (!file_read(AT_FDCWD, path, MAX_TLS_FILE_BYTES, &pem))
        return setting_fault(value, "cannot be read: %m; name a file that the gateway may read");
    if (!strstr(buffer_text(&pem), mark))
        return setting_fault(value, "has no line that ends with %s; name a file in PEM form", mark);
    if (strstr(pem.data, "ENCRYPTED"))
        return setting_fault(value, "holds an encrypted key; decrypt it with `openssl pkey`");
    *field = arena_keep(reading->arena, buffer_slice(&pem));
    return true;
}

static bool parse_certificate(const struct setting_value *value, void *field) {
    return parse_pem(value, "CERTIFICATE-----", field);
}

static bool parse_key(const struct setting_value *value, void *field) {
    return parse_pem(value, "PRIVATE KEY-----", field);
}

static const struct setting_type as_account = { "text", .parse = parse_name };
static const struct setting_type as_secret = { "text", .parse = parse_secret };
static const struct setting_type as_parameter = { "name", .parse = parse_parameter };
static const struct setting_type as_prefix = { "text", .parse = parse_prefix };
static const struct setting_type as_certificate = { "path", .parse = parse_certificate };
static const struct setting_type as_key = { "path", .parse = parse_key };
static const struct setting_type as_callers = { "path or map", .parse = setting_keep_node };

#define KEY(key, field) SETTING_AT(struct credential_entry, key, field)
const struct setting credential_settings[] = {
    { KEY("type", type), &as_choice, .choices = TYPES, .doc = "What it is. Always needed." },
    { KEY("value", value), &as_secret, .doc = "The bearer token or the API key." },
    { KEY("username", username), &as_account, .doc = "Under `basic`." },
    { KEY("password", password), &as_secret, .otherwise = "empty", .doc = "Under `basic`." },
    { KEY("callers", callers), &as_callers,
      .doc = "In place of those three: each caller's own secret, by its name." },
    { KEY("header", places[PLACE_HEADER]), &as_parameter,
      .otherwise = "`Authorization`, except for an API key", .doc = "The header that carries it." },
    { KEY("query", places[PLACE_QUERY]), &as_parameter,
      .doc = "The query parameter that carries an API key." },
    { KEY("cookie", places[PLACE_COOKIE]), &as_parameter,
      .doc = "The cookie that carries an API key." },
    { KEY("prefix", credential.prefix), &as_prefix,
      .otherwise = "`\"Bearer \"` or `\"Basic \"`; none for an API key",
      .doc = "Stands before it in its header." },
    { KEY("scheme", credential.scheme), &as_label,
      .doc =
          "The security scheme of an OpenAPI document. It is sent only where that is asked for." },
    { KEY("discovery", is_for_discovery), &as_boolean, "false",
      .doc = "Whether it is only for listing tools and checking health, and never for a call." },
    { KEY("cert", credential.certificate), &as_certificate,
      .doc = "The client certificate and its chain, as PEM." },
    { KEY("key", credential.key), &as_key, .otherwise = "the one in `cert`",
      .doc = "Its private key, as PEM." },
    { KEY("token_url", credential.order.url), &as_safe_url,
      .otherwise = "under `token_exchange`, the issuer's", .doc = "The OAuth2 token endpoint." },
    { KEY("client_id", credential.order.client_id), &as_account,
      .otherwise = "at the issuer's endpoint, that of `auth.oauth2.introspection`",
      .doc = "Who the gateway is there." },
    { KEY("client_secret", credential.order.client_secret), &as_secret, .doc = "Its secret." },
    { KEY("client_auth", client_auth), &as_choice, "basic", .choices = "basic post",
      .doc = "Whether that secret goes in a header or in the form." },
    { KEY("scopes", scopes), &as_scope_names, .doc = "The scopes to ask for." },
    { KEY("audience", credential.order.audience), &as_label, .doc = "Whom the token is for." },
    { KEY("resource", credential.order.resource), &as_label, .doc = "The same, as a URI." },
    { 0 },
};

#define IN_HEADER " header prefix scheme "
#define ORDER " token_url client_id client_secret client_auth scopes audience resource "
static const struct {
    const char *keys, *needs, *prefix;
} natures[CREDENTIAL_TYPE_COUNT] = {
    [CREDENTIAL_BEARER] = { IN_HEADER "discovery value callers ", "'value' or 'callers'",
                            "Bearer " },
    [CREDENTIAL_API_KEY] = { IN_HEADER "discovery value callers query cookie ",
                             "'value' or 'callers'", "" },
    [CREDENTIAL_BASIC] = { IN_HEADER "discovery username password callers ",
                           "'username' or 'callers'", "Basic " },
    [CREDENTIAL_CERTIFICATE] = { " cert key scheme ", "'cert', and a 'key' unless it is in there",
                                 "" },
    [CREDENTIAL_CLIENT] = { IN_HEADER "discovery" ORDER, "'token_url' and 'client_id'", "Bearer " },
    [CREDENTIAL_EXCHANGE] = { IN_HEADER ORDER, "'audience' or 'resource', which names the service",
                              "Bearer " },
};

static bool has_own_keys_only(const struct setting_value *item, unsigned type) {
    bool is_sound = true;
    for (size_t i = 0; i < item->node->count; i++) {
        const struct node *key = item->node->keys[i];
        scoped(memory) char *word = text_format(" %s ", key->text.data);
        if (slice_is(key->text, "type") || slice_starts_with(key->text, SLICE("x-")) ||
            strstr(natures[type].keys, word))
            continue;
        is_sound = node_fault(key, item->reading->faults, "'%s' is not for 'type: %s'; remove it",
                              key->text.data, node_member(item->node, "type")->text.data);
    }
    return is_sound;
}

static bool has_what_it_needs(const struct credential_entry *entry) {
    const struct credential *credential = &entry->credential;
    const struct token_order *order = &credential->order;
    switch (entry->type) {
    case CREDENTIAL_BASIC: return entry->username || entry->callers;
    case CREDENTIAL_CERTIFICATE:
        return credential->certificate.data &&
               (credential->key.data || strstr(credential->certificate.data, "PRIVATE KEY-----"));
    case CREDENTIAL_CLIENT: return order->url[0] && order->client_id[0];
    case CREDENTIAL_EXCHANGE: return order->audience[0] || order->resource[0];
    default: return entry->value || entry->callers;
    }
}

static const char *what_is_amiss(const struct credential_entry *entry) {
    const struct credential *credential = &entry->credential;
    const char *const *places = entry->places;
    if (entry->callers && (entry->value || entry->username || entry->password))
        return "has 'callers' beside a secret for all; keep one, or to list tools with that "
               "secret, move it to an entry with 'discovery: true'";
    if (entry->callers && entry->is_for_discovery)
        return "has 'callers' with 'discovery', which no caller does; keep one";
    if (!!places[PLACE_HEADER] + !!places[PLACE_QUERY] + !!places[PLACE_COOKIE] > 1)
        return "has more than one of 'header', 'query' and 'cookie'; keep one in each entry";
    if (credential->prefix && (places[PLACE_QUERY] || places[PLACE_COOKIE]))
        return "has a 'prefix', which is only for a header; remove it";
    if (places[PLACE_HEADER] && header_is_the_transports(places[PLACE_HEADER]))
        return "names a header that the gateway sets itself; choose another";
    if (entry->username && strchr(entry->username, ':'))
        return "has a colon in 'username', which Basic cannot carry; give the rest as 'password'";
    if (credential->order.client_secret[0] && !credential->order.client_id[0])
        return "has a 'client_secret'; add its 'client_id'";
    return strlen(credential->order.scope) > MAX_TEXT_BYTES ? "has over 8 KiB of scopes" : NULL;
}

static void complete(struct arena *arena, struct credential_entry *entry) {
    struct credential *credential = &entry->credential;
    credential->type = entry->type;
    credential->is_for_discovery = entry->is_for_discovery;
    credential->order.secret_is_posted = entry->client_auth;
    credential->prefix = credential->prefix ?: natures[entry->type].prefix;
    credential->secret = entry->username
                             ? arena_format(arena, "%s:%s", entry->username, entry->password ?: "")
                             : entry->value ?: "";
    if (!credential->key.data)
        credential->key = credential->certificate;
    for (enum credential_place place = PLACE_HEADER; place < PLACE_COUNT; place++)
        if (entry->places[place]) {
            credential->place = place;
            credential->parameter = entry->places[place];
        }
}

static const char *with_spaces(struct strings words, struct arena *arena) {
    scoped(buffer) struct buffer text = { 0 };
    for (size_t i = 0; i < words.count; i++)
        buffer_format(&text, "%s%s", i ? " " : "", words.items[i]);
    return arena_copy(arena, buffer_slice(&text));
}

static bool read_keys(const struct setting_value *item, struct credential_entry *entry) {
    struct reading *outer = item->reading;
    size_t faults_before = faults_total(outer->faults);
    scoped(reading) struct reading reading = *outer;
    reading.given = (struct map){ 0 };
    settings_apply(&reading, credential_settings, item->node, entry);
    entry->credential.order.scope = with_spaces(entry->scopes, outer->arena);
    /* Identity's secret is not for the backend's worker, even to mask. */
    if (entry->type != CREDENTIAL_EXCHANGE)
        outer->secrets = reading.secrets;
    if (faults_total(outer->faults) > faults_before)
        return false;
    return setting_given(&reading, &entry->type) ||
           setting_fault(item, "needs a 'type', one of: " TYPES);
}

bool credential_read(const struct setting_value *item, struct credential_entry *entry) {
    *entry = (struct credential_entry){
        .credential = { .parameter = "", .scheme = "", .order = { "", "", "", 0, "", "", "" } }
    };
    if (!setting_is_map(item, "{type: bearer, value: \"${TOKEN}\"}") || !read_keys(item, entry) ||
        !has_own_keys_only(item, entry->type))
        return false;
    if (!has_what_it_needs(entry))
        return setting_fault(item, "of this type needs %s", natures[entry->type].needs);
    const char *amiss = what_is_amiss(entry);
    if (amiss)
        return setting_fault(item, "%s", amiss);
    complete(item->reading->arena, entry);
    const struct setting row = { .name = "callers" };
    return !entry->callers ||
           credential_read_callers(&(struct setting_value){ item->reading, &row, entry->callers },
                                   &entry->credential);
}
