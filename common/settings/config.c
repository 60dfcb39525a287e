#include "common/settings/config.h"

#include "common/ipc/message.h"
#include "common/settings/oauth2.h"
#include "common/settings/proxy.h"
#include "common/settings/remote.h"
#include "common/settings/store.h"
#include "common/settings/types.h"
#include "common/url.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/etc/toolgate"
#define USUAL_ANSWER_MS 600000
#define USER_FOLDER "/.config/toolgate"

static const struct setting group_settings[] = {
    { SETTING_AT(struct group, "scopes", scopes), &as_words },
    { SETTING_AT(struct group, "tools", tools), &as_words },
    { SETTING_AT(struct group, "models", models), &as_words },
    { 0 },
};

/* Read as absent, an empty list would give every tool to a group that was meant to have none. */
static void refuse_empty(const struct reading *reading, const struct group *group, const char *key,
                         struct strings globs) {
    const struct node *given = node_member(group->source, key);
    if (given && globs.count == 0)
        node_fault(given, reading->faults,
                   "'%s' is empty in the group '%s'; name some, or take it out to allow all "
                   "that its scopes cover",
                   key, group->name);
}

static bool parse_groups(const struct setting_value *value, void *field) {
    struct config *config = OWNER_OF(field, struct config, groups);
    const struct node *map = value->node;
    if (!setting_is_map(value, "{readers: {scopes: [...], tools: [...]}}"))
        return false;
    config->groups = arena_allocate(&config->arena, map->count * sizeof *config->groups);
    config->group_count = 0;
    for (size_t i = 0; i < map->count; i++) {
        struct group *group = &config->groups[config->group_count];
        struct setting_value name = { value->reading, value->setting, map->keys[i] };
        if (!as_word.parse(&name, &group->name))
            continue;
        settings_apply(value->reading, group_settings, map->items[i], group);
        group->source = map->items[i];
        refuse_empty(value->reading, group, "tools", group->tools);
        refuse_empty(value->reading, group, "models", group->models);
        config->group_count++;
    }
    return true;
}

static bool parse_host(const struct setting_value *value, void *field) {
    struct slice host = value->node->text;
    if (!setting_is_text(value))
        return false;
    if (host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = (struct slice){ host.data + 1, host.size - 2 };
    const char *text = arena_copy(value->reading->arena, host);
    struct in6_addr address;
    if (!text[0] || (strpbrk(text, ":/ $*,") && inet_pton(AF_INET6, text, &address) != 1))
        return setting_fault(value, "must be an address or a host's name alone, such as 127.0.0.1 "
                                    "or 0.0.0.0; the port goes in 'port'");
    *(const char **)field = text;
    return true;
}

static bool parse_named_maps(const struct setting_value *value, void *field) {
    return setting_is_map(value, "{NAME: {...}}") && setting_keep_node(value, field);
}

static const struct setting_type as_named_maps = { "map", .parse = parse_named_maps };
static const struct setting_type as_rules = { "list", .parse = setting_keep_node };
static const struct setting_type as_groups = { "map", .parse = parse_groups };
static const struct setting_type as_notifier = { "program, list, or map",
                                                 .parse = setting_keep_node };
static const struct setting_type as_unproxied = { "list of hosts", setting_keep_node,
                                                  .is_list = true };
static const struct setting_type as_host = { "address", .parse = parse_host };

#define KEY(field) SETTING_AT(struct config, #field, field)
#define TLS_FILE(name, field) SETTING_AT(struct config, name, field), &as_path
#define MILLISECONDS(initially) &as_integer, initially, .least = 1, .most = LONGEST_WAIT_MS

static const struct setting rows[] = {
    { KEY(host), &as_host, "127.0.0.1", .doc = "The address on which agents are served." },
    { KEY(port), &as_integer, "9100", .most = 65535, .doc = "0 lets the kernel choose." },
    { KEY(allowed_hosts), &as_words,
      .doc = "`Host` headers to accept, beyond this machine's own names and addresses." },
    { KEY(allowed_origins), &as_words,
      .doc = "`Origin` headers to accept, beyond this machine's own." },
    { TLS_FILE("tls.cert", tls.paths[TLS_CERT]),
      .doc = "Turns [TLS](tls.md) on: the certificate and then its chain, in PEM." },
    { TLS_FILE("tls.key", tls.paths[TLS_KEY]), .doc = "Its private key, in PEM, unencrypted." },
    { TLS_FILE("tls.client_ca", tls.paths[TLS_CLIENT_CA]),
      .doc =
          "Turns mutual TLS on: each client needs a certificate from one of these authorities." },
    { KEY(state_dir), &as_path, "../state",
      .doc = "Holds the database, `admin.sock` and the first keys." },
    { KEY(store.url), &as_store_url, .otherwise = "SQLite, in `state_dir`",
      .doc = "The PostgreSQL database that [several nodes](cluster.md) share." },
    { KEY(store.key_file), &as_secret_path,
      .doc = "The key that all nodes sign with: 64 hexadecimal digits, or 32 bytes." },
    { KEY(store.password_file), &as_secret_path,
      .doc = "Holds the database's password, which then only the store worker reads." },
    { KEY(store.ca_file), &as_authorities, .otherwise = "the system's",
      .doc = "The authorities that may vouch for the database, in PEM." },
    { KEY(store.node), &as_node_name, .otherwise = "the host's name at the first start",
      .doc = "This node's name, which no other may have." },
    { KEY(store.lost_after_ms), MILLISECONDS("30000"),
      .doc = "How long another node may be away before its running and staged work is given up." },
    { KEY(drain_timeout_ms), &as_integer, "30000", .most = LONGEST_WAIT_MS,
      .doc = "How long open calls may go on after SIGTERM." },
    { KEY(drain_notice_ms), &as_integer, "0", .most = LONGEST_WAIT_MS,
      .doc = "Before that, how long it still takes calls while [`/ready`](monitoring.md#readiness) "
             "says no." },
    { KEY(max_restart_wait_ms), &as_integer, "10000", .most = LONGEST_WAIT_MS,
      .doc = "The longest pause before a worker that keeps dying is started again." },
    { KEY(http.header_timeout_ms), MILLISECONDS("10000"),
      .doc = "Time for a client to send a request's headers." },
    { KEY(http.body_timeout_ms), MILLISECONDS("30000"),
      .doc = "Time for a client to send a request's body." },
    { KEY(http.idle_timeout_ms), MILLISECONDS("75000"),
      .doc = "How long an idle connection stays open." },
    { KEY(http.max_connections), &as_integer, "10240", .least = 1, .most = 1000000,
      .doc = "Connections open at once." },
    { KEY(http.keep_alive_ms), MILLISECONDS("15000"),
      .doc = "How long a stream of events is silent before a comment is sent on it, or a WebSocket "
             "before a ping." },
    { KEY(http.max_socket_calls), &as_integer, "1024", .least = 1, .most = 4096,
      .doc = "Calls in flight on one WebSocket." },
    { KEY(mcp_clients.max_sessions), &as_integer, "4096", .least = 1, .most = 1000000,
      .doc = "MCP clients' sessions at once; also their `subscriptions/listen` streams." },
    { KEY(mcp_clients.max_sessions_per_key), &as_integer, "512", .least = 1, .most = 1000000,
      .doc = "The same, for one key. A new session takes the place of the longest idle." },
    { KEY(mcp_clients.session_idle_ms), MILLISECONDS("86400000"),
      .doc = "How long a session lasts with no request and no stream open." },
    { KEY(mcp_clients.resume_ms), MILLISECONDS("600000"),
      .doc = "Time for a client to resume a broken stream, or to answer `input_required`." },
    { KEY(admin.host), &as_host, "127.0.0.1", .doc = "The address on which people are served." },
    { KEY(admin.port), &as_integer, .otherwise = "the next after `port`, or 0 if that is 0",
      .most = 65535,
      .doc = "Serves the console, and the methods that it uses. 0 lets the kernel choose." },
    { TLS_FILE("admin.tls.cert", admin.tls.paths[TLS_CERT]),
      .doc = "As `tls.cert`, for the admin port, which takes nothing from `tls`." },
    { TLS_FILE("admin.tls.key", admin.tls.paths[TLS_KEY]), .doc = "As `tls.key`." },
    { TLS_FILE("admin.tls.client_ca", admin.tls.paths[TLS_CLIENT_CA]),
      .doc = "As `tls.client_ca`." },
    { KEY(admin.group), &as_word,
      .doc = "A Unix group that may use the admin socket, as root and the gateway's user may." },
    { KEY(log.level), &as_choice, "info", .choices = "debug info warn error",
      .doc = "The least severe lines that are logged." },
    { KEY(log.file), &as_path, .otherwise = "standard error", .doc = "Where JSON lines go." },
    { KEY(log.debug), &as_boolean, "false", .doc = "`true` means `log.level: debug`." },
    { SETTING_AT(struct config, "debug", log.debug), &as_boolean, "false",
      .doc = "Another place for `log.debug`." },
    { KEY(audit.copy_bytes), &as_size, "1KiB", .most = MAX_COPY_BYTES,
      .doc = "How much of a call's arguments, and of its result, is copied into its "
             "[record](audit.md). 0 keeps only their digests." },
    { KEY(audit.checkpoint_ms), MILLISECONDS("60000"),
      .doc = "Time between signed checkpoints, and between rounds of retention." },
    { KEY(audit.keep_days), &as_number, "0", .most = 36500,
      .doc = "Older records are removed. 0 keeps them for ever." },
    { KEY(audit.keep_bytes), &as_size, "0", .most = MiB(1 << 24),
      .doc = "The oldest records are removed while all of them come to more. 0 is no limit." },
    { KEY(audit.reserve_bytes), &as_size, "64MiB", .most = MiB(1 << 16),
      .doc = "Room that is set aside in `state_dir`, for when its disk is full. 0 is none." },
    { KEY(audit.refusals.burst), &as_integer, "200", .least = 1, .most = MOST_QPS,
      .doc = "One caller's refusals of one kind that are written before the rest are counted." },
    { KEY(audit.refusals.qps), &as_number, "0.1", .least = LEAST_QPS, .most = MOST_QPS,
      .doc = "How many a second that allowance regains." },
    { KEY(auth.mode), &as_choice, "api_key", .choices = "api_key none oauth2",
      .doc = "`none` serves agents without a key, and only on a loopback `host`. `oauth2` accepts "
             "an issuer's [tokens](oauth.md) as well as keys." },
    { KEY(auth.oauth2.issuer), &as_safe_url, .doc = "Exactly as its tokens have it in `iss`." },
    { KEY(auth.oauth2.audience), &as_words, .doc = "A token's `aud` must hold one of these." },
    { KEY(auth.oauth2.resource), &as_safe_url, .otherwise = "from the request's `Host`",
      .doc = "The URL of `/mcp` as clients know it, behind a proxy." },
    { KEY(auth.oauth2.scopes_supported), &as_scope_names,
      .doc = "The scopes that clients are told to ask for." },
    { KEY(auth.oauth2.admins), &as_labels,
      .doc = "The subjects, or `group:NAME`, whose tokens count on the admin port." },
    { KEY(auth.oauth2.jwks_url), &as_safe_url, .otherwise = "discovered",
      .doc = "Where the issuer's keys are." },
    { KEY(auth.oauth2.jwks_file), &as_key_set,
      .doc = "The same keys in a file, for a gateway that cannot reach the issuer." },
    { KEY(auth.oauth2.ca_file), &as_authorities, .otherwise = "the system's",
      .doc = "The authorities that may sign the issuer's certificate, as PEM." },
    { KEY(auth.oauth2.proxy), &as_proxy, .doc = "A proxy on the way to the issuer." },
    { KEY(auth.oauth2.leeway_ms), &as_integer, "30000", .most = 600000,
      .doc = "How far the issuer's clock may be from the gateway's." },
    { KEY(auth.oauth2.timeout_ms), &as_integer, "5000", .least = 1, .most = 60000,
      .doc = "Time for the issuer to answer one request." },
    { KEY(auth.oauth2.jwks_refresh_ms), MILLISECONDS("300000"),
      .doc = "Time between fetches of the keys, and so the longest that a withdrawn one works." },
    { KEY(auth.oauth2.jwks_retry_ms), MILLISECONDS("5000"),
      .doc = "Time between fetches that fail, or that unknown keys cause after the first three." },
    { KEY(auth.oauth2.jwks_grace_ms), MILLISECONDS("3600000"),
      .doc = "How long the last keys serve once a refresh is overdue." },
    { KEY(auth.oauth2.introspection.client_id), &as_label,
      .doc = "The gateway's own, at the issuer. With it, opaque tokens are accepted." },
    { KEY(auth.oauth2.introspection.client_secret), &as_client_secret,
      .doc = "Its secret, best as `${file:PATH}`." },
    { KEY(auth.oauth2.introspection.url), &as_safe_url, .otherwise = "discovered",
      .doc = "The issuer's introspection endpoint." },
    { KEY(auth.oauth2.introspection.cache_ms), MILLISECONDS("30000"),
      .doc = "How long an answer is kept, and so the longest that a revoked token works." },
    { KEY(auth.oauth2.claims.subject), &as_word, "sub",
      .doc = "The claim that tells callers apart." },
    { KEY(auth.oauth2.claims.name), &as_words, .otherwise = "[the usual](oauth.md#claims)",
      .doc = "The claims, in order, that may hold a name for people." },
    { KEY(auth.oauth2.claims.scopes), &as_words, .otherwise = "[the usual](oauth.md#claims)",
      .doc = "The claims that hold scopes." },
    { KEY(auth.oauth2.claims.groups), &as_words, .otherwise = "[the usual](oauth.md#claims)",
      .doc = "The claims that hold groups." },
    { KEY(auth.oauth2.scope_map), &as_claim_map,
      .doc = "Our scopes for each of the issuer's: `Files.Read: [filesystem:read]`." },
    { KEY(auth.oauth2.group_map), &as_claim_map,
      .doc = "Our groups for each of its groups or roles: `/eng/ops: [operators]`." },
    { KEY(tool.registry_dir), &as_path, "../tools",
      .doc = "The folder of tool declarations. It must exist." },
    { KEY(tool.register_refresh_interval), &as_number, "60", .most = 86400,
      .doc = "Seconds between looks for changed files; 0 is never." },
    { KEY(tool.default_timeout_ms), MILLISECONDS("15000"),
      .doc = "Time for a call, unless its tool says otherwise." },
    { KEY(tool.max_result_bytes), &as_size, "64KiB", .least = 1, .most = MiB(1024),
      .doc = "A longer result is cut. On `/mcp` that happens only if this or the tool's own key "
             "is set, and never to a tool with an `output_schema`." },
    { KEY(results.ttl_ms), MILLISECONDS("900000"),
      .doc = "How long the whole of a cut result is [kept](results.md#paging)." },
    { KEY(results.max_bytes), &as_size, "256MiB", .most = MiB(65536),
      .doc = "Memory for all kept results; 0 keeps none." },
    { KEY(results.max_bytes_per_caller), &as_size, "64MiB", .most = MiB(65536),
      .doc = "One caller's share of that, with all its sessions." },
    { KEY(tool.health_interval), &as_number, "30", .most = 86400,
      .doc = "Seconds between [probes](resilience.md#health) of each backend; 0 is never." },
    { KEY(tool.retry.max_attempts), &as_integer, .otherwise = "`retry.max_attempts`", .least = 1,
      .most = MOST_ATTEMPTS, .doc = "The same, for tools alone." },
    { KEY(tool.retry.backoff_ms), &as_integer, .otherwise = "`retry.backoff_ms`",
      .most = LONGEST_WAIT_MS, .doc = "The same, for tools alone." },
    { KEY(retry.max_attempts), &as_integer, "2", .least = 1, .most = MOST_ATTEMPTS,
      .doc = "Attempts at a call, the first included, where a [retry](resilience.md#retries) is "
             "safe." },
    { KEY(retry.backoff_ms), &as_integer, "500", .most = LONGEST_WAIT_MS,
      .doc = "The longest pause before the first retry. It doubles for each further one." },
    { KEY(circuit_breaker.failures), &as_integer, "5", .most = MOST_BREAKER_FAILURES,
      .doc =
          "Faults in a row that open a backend's [breaker](resilience.md#breakers); 0 is never." },
    { KEY(circuit_breaker.open_ms), MILLISECONDS("30000"),
      .doc = "How long it stays open before one call is tried." },
    { KEY(rate_limit.enabled), &as_boolean, "true", .doc = "Whether each caller is limited." },
    { KEY(rate_limit.qps), &as_number, "50", .least = LEAST_QPS, .most = MOST_QPS,
      .doc = "Calls a second for each caller." },
    { KEY(rate_limit.burst), &as_integer, "100", .least = 1, .most = MOST_QPS,
      .doc = "Calls that a caller may make at once after a pause." },
    { KEY(approval.expires_ms), &as_integer, "900000", .least = 1, .most = 30.0 * LONGEST_WAIT_MS,
      .doc = "How long a request for approval lasts." },
    { KEY(approval.wait_ms), &as_integer, "0", .most = MAX_APPROVAL_WAIT_MS,
      .doc = "How long an MCP call waits for the decision." },
    { KEY(approval.require_credential), &as_boolean, "false",
      .doc = "Whether deciding needs an approver's key on the admin socket too." },
    { KEY(approval.max_pending), &as_integer, "200", .least = 1, .most = 100000,
      .doc = "Requests that may wait at once." },
    { KEY(approval.max_pending_per_caller), &as_integer, "25", .least = 1, .most = 100000,
      .doc = "The same, for one caller." },
    { KEY(approval.max_staged_bytes), &as_size, "1GiB", .least = 1, .most = MiB(1 << 24),
      .doc = "Room for the staged changes of all waiting requests." },
    { KEY(approval.max_undo_bytes), &as_size, "1GiB", .most = MiB(1 << 24),
      .doc = "Room for all that is kept for `approval undo`." },
    { KEY(approval.notify), &as_notifier,
      .doc = "A command that is told of each new request, in one JSON object on standard input. "
             "The map is `{command, sandbox, timeout_ms}`." },
    { KEY(sandbox.policy_dir), &as_path, "../policies",
      .doc = "The folder of named policies. The default one need not exist." },
    { KEY(sandbox.first_uid), &as_integer, "1879048192", .least = 1000, .most = 2147000000,
      .doc = "As root: the start of the range from which workers and tools get their uids." },
    { KEY(sandbox.max_running), &as_integer, "64", .least = 1, .most = 4096,
      .doc = "Sandboxes that run at once, of all tools together." },
    { KEY(egress.proxy), &as_company_proxy,
      .doc = "A company [proxy](network.md#behind-a-proxy) for sandboxes' connections: "
             "`http://user:password@proxy.example.com:3128`." },
    { KEY(egress.no_proxy), &as_unproxied,
      .doc = "Hosts and ranges that are dialled directly, written as in a policy's `network`." },
    { KEY(sessions.default_ttl_ms), &as_integer, "3600000", .least = 1,
      .most = 366.0 * LONGEST_WAIT_MS,
      .doc = "How long a [session](access.md#sessions) lasts, unless its maker says." },
    { KEY(sessions.max_ttl_ms), &as_integer, "86400000", .least = 1,
      .most = 366.0 * LONGEST_WAIT_MS, .doc = "The longest that one lasts." },
    { KEY(sessions.max_per_caller), &as_integer, "1000", .most = 10000,
      .doc = "Sessions of one key or subject at once, at all depths. 0 allows none." },
    { KEY(sessions.max_depth), &as_integer, "8", .least = 1, .most = 32,
      .doc = "How deep sessions may be made from sessions." },
    { KEY(sessions.label_idle_ms), &as_integer, "3600000", .least = 1,
      .most = 366.0 * LONGEST_WAIT_MS,
      .doc = "How long a key or subject must be idle for its own labels to lapse." },
    { KEY(providers), &as_named_maps,
      .doc = "Where [models](models.md) are served. Each is a [provider](#a-provider)." },
    { KEY(models), &as_named_maps,
      .doc = "The names that callers ask for: `default: [local/qwen3, claude/MODEL]`. Each is a "
             "list of backends, or a [model](#a-model)." },
    { KEY(budgets), &as_named_maps, .doc = "Limits on tokens. Each is a [budget](#a-budget)." },
    { KEY(model.first_token_timeout_ms), MILLISECONDS("30000"),
      .doc = "Time for a provider to send the first token of a stream." },
    { KEY(model.idle_timeout_ms), MILLISECONDS("60000"),
      .doc = "How long a stream may be silent after that." },
    { KEY(model.answer_timeout_ms), &as_integer,
      .otherwise = "`first_token_timeout_ms` if that is set, or else 600000", .least = 1,
      .most = LONGEST_WAIT_MS, .doc = "Time for an answer that is not streamed." },
    { KEY(model.timeout_ms), MILLISECONDS("3600000"),
      .doc = "Time for the whole of a model call, with all its attempts." },
    { KEY(model.retry.max_attempts), &as_integer, .otherwise = "`retry.max_attempts`", .least = 1,
      .most = MOST_ATTEMPTS, .doc = "As `retry.max_attempts`, for models alone." },
    { KEY(model.retry.backoff_ms), &as_integer, .otherwise = "`retry.backoff_ms`",
      .most = LONGEST_WAIT_MS, .doc = "As `retry.backoff_ms`, for models alone." },
    { KEY(agent.model), &as_word, "default",
      .doc = "The model of an [agent's run](agent.md) that names none, and of a skill's." },
    { KEY(agent.timeout_ms), MILLISECONDS("120000"),
      .doc = "Time for a run. It stands still during a pause, and starts afresh after one." },
    { KEY(agent.max_steps), &as_integer, "12", .least = 1, .most = 1000,
      .doc = "How often one run may ask the model." },
    { KEY(agent.max_tools), &as_integer, "30", .least = 1, .most = 100,
      .doc = "Tools that the model is shown, besides the loop's own. It can search for more." },
    { KEY(agent.max_repairs), &as_integer, "2", .most = 100,
      .doc = "Replies in a row that may go back to the model for a bad name or bad arguments." },
    { KEY(agent.resume_ms), MILLISECONDS("86400000"),
      .doc = "How long a run that has paused for an approval is kept." },
    { KEY(search.model), &as_word,
      .doc = "One of `models` that makes embeddings, for [tool search](search.md#by-meaning) to "
             "blend in." },
    { KEY(search.wait_ms), &as_integer, "1000", .least = 1, .most = 60000,
      .doc = "How long a search waits for that model, before it goes by words alone." },
    { KEY(metrics.max_tools), &as_integer, "500", .most = 10000,
      .doc = "Tools that get [series](monitoring.md#labels) of their own. The rest are summed." },
    { KEY(tracing.endpoint), &as_endpoint,
      .doc = "A collector of [traces](monitoring.md#traces), over OTLP/HTTP: "
             "`http://127.0.0.1:4318`." },
    { KEY(tracing.headers), &as_headers, .doc = "Sent with each request to it." },
    { SETTING_AT(struct config, "tracing.ca_file", tracing.authorities), &as_authorities,
      .otherwise = "the system's", .doc = "The authorities that vouch for it." },
    { KEY(tracing.proxy), &as_proxy, .doc = "A proxy on the way to it." },
    { KEY(tracing.service_name), &as_label, "toolgate", .doc = "The `service.name` of our spans." },
    { KEY(tracing.sample_ratio), &as_number, "1", .most = 1,
      .doc = "The share that is traced of the calls that come with no trace." },
    { KEY(skills.dir), &as_path, .otherwise = "`skills` in `tool.registry_dir`",
      .doc = "The folder of [skills](skills.md). It need not exist." },
    { KEY(skills.driver), &as_word, "instructions",
      .doc = "What carries a skill out: `instructions`, `agent`, or one of `skills.drivers`." },
    { KEY(skills.drivers), &as_named_maps,
      .doc = "Commands that can follow a skill, by name. Each is a [driver](#a-skills-driver)." },
    { KEY(skills.overrides), &as_named_maps,
      .doc = "[Settings of skills](#a-skills-override), by name or glob." },
    { KEY(skills.max_depth), &as_integer, "3", .least = 1, .most = 32,
      .doc = "How deep drivers may call skills that have drivers." },
    { KEY(skills.keep_versions), &as_integer, "5", .least = 1, .most = 20,
      .doc = "Versions of each skill that are kept, with the one that serves." },
    { KEY(rules), &as_rules,
      .doc = "Calls to deny, to have approved, or to put to a hook. Each is a [rule](#a-rule)." },
    { KEY(groups), &as_groups,
      .doc = "What the keys of a group may do: `readers: {scopes: [\"filesystem:read\"], tools: "
             "[\"docs.*\"]}`. `models` narrows it likewise." },

    UNAVAILABLE("guardrails"),

    { 0 },
};
const struct setting *const config_settings = rows;

static const char *config_in(struct arena *arena, const char *folder) {
    static const char *const names[] = { "gateway.yaml", "gateway.yml", "gateway.json",
                                         "config/gateway.yaml" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = path_resolve(arena, folder, names[i]);
        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

static const char *absolute(struct arena *arena, const char *path) {
    char here[PATH_MAX];
    return path_resolve(arena, getcwd(here, sizeof here) ? here : "/", path);
}

static const char *find_named(struct arena *arena, const char *name, const char *by,
                              struct error *err) {
    const char *path = absolute(arena, name);
    struct stat status;
    if (stat(path, &status) < 0) {
        error_set(err, NULL, ERR_CONFIG, "cannot read %s: %m; correct %s", path, by);
        return NULL;
    }
    const char *file = S_ISDIR(status.st_mode) ? config_in(arena, path) : path;
    if (!file)
        error_set(err, NULL, ERR_CONFIG, "there is no gateway.yaml in %s; correct %s", path, by);
    return file;
}

static const char *find_usual(struct arena *arena, struct error *err) {
    const char *home = getenv("HOME");
    const char *file = NULL;
    if (home && home[0] == '/')
        file = config_in(arena, arena_format(arena, "%s" USER_FOLDER, home));
    file = file ? file : config_in(arena, SYSTEM_FOLDER);
    if (!file)
        error_set(err, NULL, ERR_CONFIG,
                  "there is no gateway.yaml in ~" USER_FOLDER " or " SYSTEM_FOLDER
                  "; name one with "
                  "--config or TOOLGATE_CONFIG, or make one with 'toolgate init DIR'");
    return file;
}

char *config_find(const char *given, struct error *err) {
    scoped(arena) struct arena arena = { 0 };
    const char *variable = getenv("TOOLGATE_CONFIG");
    const char *path = NULL;
    if (given)
        path = find_named(&arena, given, "--config", err);
    else if (variable && variable[0])
        path = find_named(&arena, variable, "TOOLGATE_CONFIG", err);
    else
        path = find_usual(&arena, err);
    return path ? text_copy(path) : NULL;
}

static int home_size_of(const char *folder) {
    return (int)(strlen(folder) - MIN(strlen(folder), strlen(USER_FOLDER)));
}

bool config_is_usual_folder(const char *folder) {
    return !strcmp(folder, SYSTEM_FOLDER) || !strcmp(folder + home_size_of(folder), USER_FOLDER);
}

/* The home comes from the path, so that root finds the state of a user's gateway. */
static void preset_usual_folders(struct config *config, const char *folder) {
    if (!config_is_usual_folder(folder))
        return;
    if (strcmp(folder, SYSTEM_FOLDER) == 0)
        config->state_dir = "/var/lib/toolgate";
    else
        config->state_dir = arena_format(&config->arena, "%.*s/.local/state/toolgate",
                                         home_size_of(folder), folder);
    config->tool.registry_dir = path_resolve(&config->arena, folder, "tools");
    config->sandbox.policy_dir = path_resolve(&config->arena, folder, "policies");
}

static void check_open_door(struct config *config, const struct reading *reading) {
    if (config->auth.mode != AUTH_NONE || host_is_loopback(config->host))
        return;
    node_fault(setting_given(reading, &config->auth.mode), reading->faults,
               "'auth.mode: none' would let anyone who reaches %s call every tool; use api_key, "
               "or a loopback host such as 127.0.0.1",
               config->host);
    config->auth.mode = AUTH_API_KEY;
}

static void read_file(struct config *config, struct reading *reading) {
    const struct node *root = document_read(config->path, &config->arena, reading->faults);
    struct stat status;
    if (!root)
        return;
    if (stat(config->path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IWOTH))
        node_fault(root, reading->faults, "everyone may write this file; run chmod o-w on it");
    config->source = root;
    settings_apply(reading, config_settings, root, config);
}

/* A level from the environment outranks `debug` in the file. */
static void settle_log_level(struct config *config, const struct reading *reading) {
    const struct node *level = setting_given(reading, &config->log.level);
    if (config->log.debug &&
        (!level || level->line > 0 || setting_given(reading, &config->log.debug)->line == 0))
        config->log.level = LEVEL_DEBUG;
}

static void settle_admin_port(struct config *config, const struct reading *reading) {
    const struct node *given = setting_given(reading, &config->admin.port);
    config->admin.port_is_set = given;
    if (!given && config->port == UINT16_MAX)
        node_fault(setting_given(reading, &config->port), reading->faults,
                   "no port comes after this one, for people to use; set 'admin.port'");
    else if (!given)
        config->admin.port = config->port ? config->port + 1 : 0;
    else if (config->port && config->admin.port == config->port &&
             strcmp(config->admin.host, config->host) == 0)
        node_fault(given, reading->faults,
                   "'admin.port' is the port on which agents are served; choose another");
}

static void settle_tls(struct tls_settings *tls, const char *section,
                       const struct reading *reading) {
    const struct node *any = NULL;
    for (enum tls_file file = 0; file < TLS_FILE_COUNT; file++) {
        tls->sources[file] = setting_given(reading, &tls->paths[file]);
        any = any ?: tls->sources[file];
    }
    if (any && !(tls->sources[TLS_CERT] && tls->sources[TLS_KEY]))
        node_fault(any, reading->faults,
                   "'%s' needs both 'cert' and 'key'; they may name the same file", section);
}

/* An answer that is not streamed has no first token but its last, and may take minutes. */
static void settle_model(struct config *config, const struct reading *reading) {
    bool is_hurried = setting_given(reading, &config->model.first_token_timeout_ms);
    config->model.answer_timeout_ms_is_set =
        setting_given(reading, &config->model.answer_timeout_ms);
    setting_fall_back(reading, &config->model.answer_timeout_ms,
                      is_hurried ? config->model.first_token_timeout_ms : USUAL_ANSWER_MS);
    setting_fall_back(reading, &config->model.retry.max_attempts, config->retry.max_attempts);
    setting_fall_back(reading, &config->model.retry.backoff_ms, config->retry.backoff_ms);
}

static void settle_skills(struct config *config, const struct reading *reading) {
    config->skills.dir_source = setting_given(reading, &config->skills.dir);
    config->skills.driver_source = setting_given(reading, &config->skills.driver);
    if (!config->skills.dir)
        config->skills.dir = path_resolve(&config->arena, config->tool.registry_dir, "skills");
}

struct config *config_load(const char *path, struct faults *faults, struct faults *warnings) {
    struct config *config = allocate(sizeof *config);
    struct arena *arena = &config->arena;
    config->path = absolute(arena, path);
    scoped(reading) struct reading reading = { arena,
                                               faults,
                                               warnings,
                                               path_folder(arena, config->path),
                                               .files_read = &config->files_read,
                                               .files_watched = &config->files_watched };
    settings_preset(&reading, config_settings, config);
    preset_usual_folders(config, reading.folder);
    read_file(config, &reading);
    settings_override(&reading, config_settings, config);

    settle_log_level(config, &reading);
    settle_admin_port(config, &reading);
    settle_skills(config, &reading);
    config->search.model_source = setting_given(&reading, (void *)&config->search.model);
    settle_tls(&config->tls, "tls", &reading);
    settle_tls(&config->admin.tls, "admin.tls", &reading);
    check_open_door(config, &reading);
    settle_model(config, &reading);
    oauth2_settle(config, &reading);
    store_settle(config, &reading);
    config->tool.default_timeout_ms_is_set =
        setting_given(&reading, &config->tool.default_timeout_ms);
    config->tool.max_result_bytes_is_set = setting_given(&reading, &config->tool.max_result_bytes);
    setting_fall_back(&reading, &config->tool.retry.max_attempts, config->retry.max_attempts);
    setting_fall_back(&reading, &config->tool.retry.backoff_ms, config->retry.backoff_ms);
    config->registry_dir_source = setting_given(&reading, &config->tool.registry_dir);
    config->policy_dir_source = setting_given(&reading, &config->sandbox.policy_dir);
    return config;
}

void drop_config(struct config **config) {
    if (!*config)
        return;
    drop_arena(&(*config)->arena);
    free(take(*config));
}
