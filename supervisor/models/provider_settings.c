/* One member of `providers`. */
#include "common/settings/remote.h"
#include "common/settings/types.h"
#include "common/url.h"
#include "supervisor/models/settings.h"
#include "supervisor/registry/server_draft.h"

#define MAX_KEY_BYTES KiB(16)
/* Local servers want a word such as "ollama" for a key, which answers must be free to use. */
#define SHORTEST_WRITTEN_SECRET 8

struct provider_draft {
    struct provider_declaration provider;
    enum model_api type;
    const char *api_key, *api_key_header;
};

static bool parse_key(const struct setting_value *value, void *field) {
    struct reading *reading = value->reading;
    size_t secrets_before = reading->secrets.count;
    struct slice key;
    if (!setting_is_text(value) || !reading_expand(reading, value->node, EXPAND_SECRET, &key))
        return false;
    if (has_control(key) || key.size > MAX_KEY_BYTES)
        return setting_fault(value, "must be one line of at most %zu KiB", MAX_KEY_BYTES / KiB(1));
    if (reading->secrets.count == secrets_before && key.size >= SHORTEST_WRITTEN_SECRET)
        strings_add(&reading->secrets, reading->arena, key.data);
    *(const char **)field = key.data;
    return true;
}

static bool parse_key_header(const struct setting_value *value, void *field) {
    if (!as_word.parse(value, field))
        return false;
    return !value->node->text.data[strspn(value->node->text.data, NAME_CHARACTERS)] ||
           setting_fault(value, "must be a header's name alone, such as api-key");
}

static bool parse_extra_body(const struct setting_value *value, void *field) {
    static const char *const ours[] = { "model", "stream" };
    if (!setting_is_map(value, "{chat_template_kwargs: {enable_thinking: false}}"))
        return false;
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (node_member(value->node, ours[i]))
            return setting_fault(value, "cannot hold '%s', which the gateway sets; remove it",
                                 ours[i]);
    scoped(buffer) struct buffer json = { 0 };
    node_add_json(value->node, &json);
    if (json.size > MAX_DEFINITION_BYTES)
        return setting_fault(value, "is larger than %zu KiB", MAX_DEFINITION_BYTES / KiB(1));
    *(struct slice *)field = arena_keep(value->reading->arena, buffer_slice(&json));
    return true;
}

static bool parse_path_of_url(const struct setting_value *value, void *field) {
    if (!as_label.parse(value, field))
        return false;
    const char *path = value->node->text.data;
    return (path[0] == '/' && !strchr(path, ' ')) ||
           setting_fault(value, "starts with / and has no spaces, as in /health");
}

static const struct setting_type as_path_of_url = { "text", .parse = parse_path_of_url };
static const struct setting_type as_key = { "text", .parse = parse_key };
static const struct setting_type as_key_header = { "word", .parse = parse_key_header };
static const struct setting_type as_extra_body = { "map", .parse = parse_extra_body };

#define KEY(name, field) SETTING_AT(struct provider_draft, name, field)
#define TIMEOUT(name, field)                                                                       \
    {                                                                                              \
        KEY(name, provider.told.field), &as_integer, .otherwise = "`model." name "`", .least = 1,  \
                                                     .most = LONGEST_WAIT_MS,                      \
                                                     .doc = "The same, for this provider."         \
    }

const struct setting provider_settings[] = {
    { KEY("type", type), &as_choice, "openai", .choices = "openai responses anthropic",
      .doc = "The API that it speaks. `openai` is Chat Completions." },
    { KEY("base_url", provider.told.base_url), &as_endpoint,
      .doc = "As its SDK takes it. A query is kept, and `{model}` stands for the model's name." },
    { KEY("api_key", api_key), &as_key, .doc = "Best as `${VAR}` or `${file:PATH}`." },
    { KEY("api_key_header", api_key_header), &as_key_header,
      .otherwise = "`Authorization`; `x-api-key` for `anthropic`",
      .doc = "The header that carries the key. Azure's is `api-key`." },
    { KEY("headers", provider.told.headers), &as_headers, .doc = "Sent with each request." },
    { KEY("extra_body", provider.told.extra_body), &as_extra_body,
      .doc = "Members that replace those of each request. A null removes one." },
    { KEY("ca_file", provider.told.authorities), &as_authorities, .otherwise = "the system's",
      .doc = "The authorities that may sign its certificate, as PEM." },
    { KEY("proxy", provider.told.proxy), &as_proxy, .doc = "A proxy on the way to it." },
    { KEY("max_concurrent_tasks", provider.max_concurrent_tasks), &as_integer, "8192", .least = 1,
      .most = 16384, .doc = "Calls at once. Further ones go to the next backend, or are refused." },
    TIMEOUT("first_token_timeout_ms", first_token_ms),
    TIMEOUT("idle_timeout_ms", idle_ms),
    TIMEOUT("answer_timeout_ms", answer_ms),
    { KEY("health.path", provider.health_path), &as_path_of_url, .otherwise = "as calls find it",
      .doc = "A path on its host to [probe](resilience.md#health), such as `/v1/models`." },
    { KEY("health.timeout_ms", provider.health_timeout_ms), &as_integer, "5000", .least = 1,
      .most = LONGEST_WAIT_MS, .doc = "Time that a probe may take." },
    { KEY("circuit_breaker.failures", provider.circuit_breaker.failures), &as_integer,
      .otherwise = "the general one", .most = MOST_BREAKER_FAILURES,
      .doc = "Faults in a row that open the breaker of one of its models; 0 is never." },
    { KEY("circuit_breaker.open_ms", provider.circuit_breaker.open_ms), &as_integer,
      .otherwise = "the general one", .least = 1, .most = LONGEST_WAIT_MS,
      .doc = "How long that stays open." },
    { 0 },
};

static void add_key_to_headers(const struct reading *reading, const struct node *source,
                               struct provider_draft *draft) {
    if (!draft->api_key || !draft->api_key[0])
        return;
    const char *name = draft->api_key_header
                           ?: draft->type == API_MESSAGES ? "x-api-key"
                                                          : "Authorization";
    const struct node *headers = node_member(source, "headers");
    for (size_t i = 0; headers && headers->kind == NODE_MAP && i < headers->count; i++)
        if (strcasecmp(headers->keys[i]->text.data, name) == 0)
            node_fault(headers->keys[i], reading->faults,
                       "'headers' has %s, in which 'api_key' is sent; keep only one", name);
    struct message_provider *told = &draft->provider.told;
    told->headers =
        arena_format(reading->arena, "%s%s: %s%s\n", told->headers ?: "", name,
                     strcasecmp(name, "Authorization") == 0 ? "Bearer " : "", draft->api_key);
}

static void vet_base_url(const struct reading *reading, const struct node *source,
                         const struct message_provider *told) {
    static const char *const endings[] = { "/chat/completions", "/responses", "/v1/messages" };
    const struct node *given = node_member(source, "base_url");
    if (!given || given->kind == NODE_NULL)
        node_fault(source, reading->faults,
                   "the provider '%s' needs 'base_url', such as http://127.0.0.1:8080/v1",
                   told->name);
    if (!told->base_url)
        return;
    struct slice path = { told->base_url, strcspn(told->base_url, "?") };
    const char *slot = strstr(told->base_url, "{model}");
    if (slot &&
        !memchr(strstr(path.data, "//") + 2, '/', (size_t)(slot - strstr(path.data, "//") - 2)))
        node_fault(given, reading->faults, "'base_url' may have {model} only after its host");
    if (strchr(told->base_url, '#'))
        node_fault(given, reading->faults, "'base_url' cannot have a #; remove it");
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (slice_ends_with(path, slice_of(endings[i])))
            node_fault(given, reading->faults,
                       "'base_url' ends in %s, which the gateway adds; remove that", endings[i]);
}

static void warn_of_a_bare_key(const struct reading *reading, const struct node *source,
                               const char *url) {
    if (url && reading->secrets.count > 0 && !url_is_https(url) && !url_is_local(url))
        node_fault(node_member(source, "base_url"), reading->warnings,
                   "this provider's key would cross the network in the clear; use https://");
}

static void fill_defaults(const struct reading *reading, const struct config *config,
                          struct provider_declaration *provider) {
    struct message_provider *told = &provider->told;
    struct breaker_policy *breaker = &provider->circuit_breaker;
    setting_fall_back(reading, &told->answer_ms,
                      told->first_token_ms && !config->model.answer_timeout_ms_is_set
                          ? told->first_token_ms
                          : config->model.answer_timeout_ms);
    setting_fall_back(reading, &told->first_token_ms, config->model.first_token_timeout_ms);
    setting_fall_back(reading, &told->idle_ms, config->model.idle_timeout_ms);
    setting_fall_back(reading, &breaker->failures, config->circuit_breaker.failures);
    setting_fall_back(reading, &breaker->open_ms, config->circuit_breaker.open_ms);
}

void provider_read(struct reading *reading, const struct config *config, const char *name,
                   const struct node *source, struct provider_declaration *provider) {
    struct provider_draft draft = { .provider.told.name = name };
    settings_preset(reading, provider_settings, &draft);
    settings_apply(reading, provider_settings, source, &draft);
    vet_base_url(reading, source, &draft.provider.told);
    add_key_to_headers(reading, source, &draft);
    warn_of_a_bare_key(reading, source, draft.provider.told.base_url);
    fill_defaults(reading, config, &draft.provider);
    draft.provider.told.api = draft.type;
    draft.provider.told.secrets = strings_joined(reading->secrets, reading->arena);
    if (draft.provider.told.secrets.size > MAX_SECRETS_BYTES)
        node_fault(source, reading->faults, "its secrets come to more than %zu MiB",
                   MAX_SECRETS_BYTES / MiB(1));
    *provider = draft.provider;
}
