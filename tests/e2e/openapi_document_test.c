/* How a REST service's document is found, checked, followed and pinned. */
#include "tests/support/rest_service.h"
#include "tests/support/scene.h"
#include "tests/support/wire.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD "openapi: 3.0.3\ninfo: {title: T, version: '1'}\npaths:\n"
#define NOWHERE "type: openapi\nendpoint: http://127.0.0.1:1\n"

static const char *operation(const char *name, const char *more) {
    return format("  /%s:\n    get: {operationId: %s, responses: {}, %s}\n", name, name, more);
}

static const char *referring(const char *name, const char *file) {
    return operation(name, format("parameters: [{$ref: '%s'}]", file));
}

static const char *withheld_detail(const char *tool) {
    json_t *withheld = at(gateway_status(), "servers.0.withheld");
    for (size_t i = 0; i < json_array_size(withheld); i++)
        if (strcmp(text_at(json_array_get(withheld, i), "name"), tool) == 0)
            return text_at(json_array_get(withheld, i), "detail");
    return "";
}

static const char *refusal_of(const char *yaml) {
    site_declare("api", yaml);
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 1, "%s%s", run.out, run.err);
    return run.err;
}

Test(openapi_document, check_config_counts_the_operations_and_places_each_fault) {
    site_configure("");
    site_write("tools/doc.yaml",
               format(HEAD "%s%s", operation("good", ""), referring("bad", "#/nowhere")));
    site_declare("api", NOWHERE "spec: doc.yaml");
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 0, "%s", run.err);
    assert_contains(run.out, "is sound: 1 tool\n");
    assert_contains(run.err, format("warning: %s:7: ", in_site("tools/doc.yaml")));
    assert_contains(run.err, "'api.bad' is not offered");

    const char *cases[][2] = {
        { NOWHERE "spec: doc.yaml\noverrides: {goood: {dangerous: true}}", "did you mean 'good'?" },
        { NOWHERE "spec: doc.yaml\nexclude: [goood]", "goood" },
        { NOWHERE "spec: doc.yaml\ninclude: []", "'include' is empty" },
        { NOWHERE "spec: doc.yaml\ninclde: [good]", "did you mean 'include'?" },
        { NOWHERE "spec: doc.yaml\nspec_root: /usr", "must be a folder that holds the document" },
        { NOWHERE "spec: doc.yaml\nheaders: {Host: a}", "the gateway sets itself" },
        { NOWHERE "spec: doc.yaml\nsandbox: {}", "has no place here" },
        { "type: openapi\nspec: doc.yaml", "give the URL of 'api' as 'endpoint'" },
        { "type: openapi\nspec: doc.yaml\nendpoint: http://127.0.0.1:1/?a=b",
          "cannot have a query" },
        { "spec: doc.yaml\nendpoint: http://127.0.0.1:1", "declared with 'type: openapi'" },
        { NOWHERE, "'spec' is missing" },
        { NOWHERE, "doc.yaml:1: this is an OpenAPI document" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(refusal_of(cases[i][0]), cases[i][1]);

    scoped(buffer) struct buffer vast = { 0 };
    for (int i = 0; i <= 10000; i++)
        buffer_format(&vast, "  /%d: {get: {}}\n", i);
    site_write("tools/doc.yaml", format(HEAD "%s", buffer_text(&vast)));
    assert_contains(refusal_of(NOWHERE "spec: doc.yaml"), "choose some with 'include'");
    cr_assert_eq(truncate(in_site("tools/doc.yaml"), MiB(64) + 1), 0);
    assert_contains(refusal_of(NOWHERE "spec: doc.yaml"), "may come to 64 MiB");

    site_write("tools/doc.yaml", HEAD "  /a:\n    get: {responses: [}\n");
    assert_contains(refusal_of(NOWHERE "spec: doc.yaml"), "tools/doc.yaml:5: ");
    cr_assert_eq(chmod(in_site("tools/doc.yaml"), 0666), 0);
    assert_contains(refusal_of(NOWHERE "spec: doc.yaml"), "everyone may write this file");
    cr_assert_eq(unlink(in_site("tools/doc.yaml")), 0);
    assert_contains(refusal_of(NOWHERE "spec: doc.yaml"), "No such file");

    site_declare("api", NOWHERE "spec: http://127.0.0.1:1/doc.yaml");
    run = CHECK_CONFIG();
    assert_contains(run.out, "is sound: 0 tools and 1 REST service");
    assert_contains(run.err, "warning: http://127.0.0.1:1/doc.yaml: cannot read the document");
}

Test(openapi_document, a_worker_is_handed_the_files_beside_its_document_and_none_of_the_gateways) {
    const char *parameter = "{name: q, in: query, schema: {$ref: 'text.json'}}";
    const char *files[][3] = {
        { "part", "parts/q.yaml", NULL },
        { "outside", "../outside.yaml", "is outside" },
        { "linked", "link.yaml", "a link that leads out" },
        { "declaration", "api.yaml", "the gateway's own" },
        { "secret", "token.json", "the gateway's own" },
        { "hidden", ".hidden/q.yaml", "it is hidden" },
        { "other", "notes.txt", "does not end in" },
        { "remote", "http://127.0.0.1:1/q.yaml", "only to files" },
    };
    const char *document = HEAD;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        document = format("%s%s", document, referring(files[i][0], files[i][1]));
    site_write("tools/doc.yaml",
               format("%s%s", document, referring("config", "../config/gateway.yaml")));
    site_write("tools/parts/q.yaml", parameter);
    site_write("tools/parts/text.json", "{\"type\":\"string\",\"maxLength\":2}");
    site_write("tools/.hidden/q.yaml", parameter);
    site_write("tools/notes.txt", parameter);
    site_write("tools/token.json", "\"s3cret\"");
    cr_assert_eq(symlink(site_write("outside.yaml", "{name: q, in: query, schema: {}}"),
                         in_site("tools/link.yaml")),
                 0);
    const char *yaml = NOWHERE "spec: doc.yaml\nheaders: {X-Key: '${file:token.json}'}\n";
    site_declare("api", yaml);
    gateway_start("");
    await_tool("api.part");
    assert_error(call("api.part", "{\"q\":\"long\"}"), "InvalidArguments");
    for (size_t i = 1; i < COUNT_OF(files); i++)
        assert_contains(withheld_detail(format("api.%s", files[i][0])), files[i][2]);
    assert_contains(TOOLGATE("status").out, "api.outside is withheld");
    assert_contains(assert_error(call("api.outside", "{}"), "ToolOffline"), "cannot be used");

    site_declare("api", format("%sspec_root: ..", yaml));
    cr_assert_eq(TOOLGATE("reload").status, 0);
    cr_assert(tool_is_offered("api.outside"));
    assert_contains(withheld_detail("api.config"), "the gateway's own");

    site_declare("writer", "endpoint: {command: [true]}\nsandbox: {write: [../open]}");
    site_write("open/q.yaml", parameter);
    site_write("tools/doc.yaml", format(HEAD "%s", referring("open", "../open/q.yaml")));
    cr_assert_eq(TOOLGATE("reload").status, 0);
    assert_contains(withheld_detail("api.open"), "a tool could rewrite it");

    site_write("tools/slip.yaml", "name: slip\nendpont: {command: /bin/true}");
    assert_contains(TOOLGATE("reload").err, "did you mean 'endpoint'?");
}

Test(openapi_document, a_changed_file_is_served_at_once_and_a_broken_one_changes_nothing) {
    struct mock_service service = mock_service_start("api", 0);
    const char *yaml = format("type: openapi\nspec: ../api/doc.yaml\nendpoint: %s\n"
                              "namespace: team.a\nsync_interval_ms: 50\n",
                              service.url);
    site_write("api/doc.yaml", format(HEAD "%s", operation("first", "tags: [old]")));
    site_declare("api", yaml);
    gateway_start("");
    await_tool("team.a.first");

    const char *both =
        format(HEAD "%s%s", operation("first", "tags: [old]"), operation("second", ""));
    cr_assert_eq(rename(site_write("api/new", both), in_site("api/doc.yaml")), 0);
    await_tool("team.a.second");
    assert_success(call("team__a__second", "{}"));

    cr_assert_eq(rename(site_write("api/new", HEAD "  /a: [}\n"), in_site("api/doc.yaml")), 0);
    struct run reload = TOOLGATE("reload");
    assert_contains(format("%s%s", reload.out, reload.err), "api/doc.yaml:4: ");
    assert_contains(TOOLGATE("status").out, "api is degraded: its last good document still serves");
    assert_success(call("team.a.second", "{}"));

    site_write("api/doc.yaml", both);
    site_declare("api", format("%sexclude: [old]", yaml));
    cr_assert_eq(TOOLGATE("reload").status, 0);
    cr_assert_str_eq(tools_listed_for(gateway.agent_key), "team.a.second ");

    cr_assert_eq(kill(gateway_worker("openapi:api"), SIGKILL), 0);
    EVENTUALLY(at(call("team.a.second", "{}").json, "result"));
}

Test(openapi_document, a_url_is_pinned_and_its_tools_are_listed_from_the_store_while_it_is_down) {
    struct mock_service service = mock_service_start("api", 0);
    const char *start = "servers: [{url: /v2}]\n" HEAD;
    site_write("servers/api/q.yaml", "{name: q, in: query, schema: {type: string}}");
    site_write("servers/api/doc.yaml",
               format("%s%s%s%s", start, referring("find", "q.yaml"), operation("same", ""),
                      referring("local", "file:///q.yaml")));
    site_declare("api", format("type: openapi\nspec: %s/files/doc.yaml\nsync_interval_ms: 50\n"
                               "headers: {X-Key: s3cret-key}",
                               service.url));
    gateway_start("");
    await_tool("api.find");
    cr_assert_str_eq(text_at(assert_success(call("api.find", "{\"q\":\"a\"}")), "request"),
                     "GET /v2/find?q=a");
    assert_contains(withheld_detail("api.local"), "only to its own scheme, host and port");
    cr_assert_eq(scripted_count("api", "\"request\""), scripted_count("api", "s3cret-key"));

    const char *moved = "  /admin:\n    get: {operationId: same, responses: {}}\n";
    cr_assert_eq(
        rename(site_write("servers/api/new", format("%s%s%s%s", start, referring("find", "q.yaml"),
                                                    moved, operation("added", ""))),
               in_site("servers/api/doc.yaml")),
        0);
    EVENTUALLY(withheld_detail("api.added")[0]);
    assert_contains(assert_error(call("api.same", "{}"), "ToolOffline"), "it has changed");
    assert_contains(TOOLGATE("tool", "diff", "api").out, "+ \"/admin\"");
    cr_assert_eq(TOOLGATE("tool", "accept", "api").status, 0);
    cr_assert_str_eq(text_at(assert_success(call("api.same", "{}")), "request"), "GET /v2/admin");

    const char *listed = tools_listed_for(gateway.agent_key);
    cr_assert_eq(gateway_stop(), 0);
    mock_service_kill(service);
    gateway_start(NULL);
    cr_assert_str_eq(tools_listed_for(gateway.agent_key), listed);
    assert_contains(assert_error(call("api.find", "{}"), "ToolOffline"), "is not available");
    mock_service_start("api", service.port);
    EVENTUALLY(at(call("api.find", "{}").json, "result"));
}

static void restart_and_await_trouble(void) {
    cr_assert_eq(gateway_stop(), 0);
    gateway_start(NULL);
    EVENTUALLY(strstr(text_at(gateway_status(), "servers.0.trouble"), "HTTP 404"));
}

Test(openapi_document, after_a_restart_the_last_good_document_serves_while_its_url_fails) {
    struct mock_service service = mock_service_start("api", 0);
    const char *document = format(HEAD "%s", referring("find", "q.yaml"));
    site_write("servers/api/q.yaml", "{name: q, in: query, schema: {type: string}}");
    const char *path = site_write("servers/api/doc.yaml", document);
    site_declare("api", format("type: openapi\nspec: %s/files/doc.yaml\n"
                               "credentials: {type: bearer, value: s3cret-key}",
                               service.url));
    site_write("state/documents/of-a-removed-service", "");
    gateway_start("");
    await_tool("api.find");
    cr_assert_null(site_read("state/documents/of-a-removed-service"));
    cr_assert_eq(unlink(path), 0);
    restart_and_await_trouble();
    assert_contains(TOOLGATE("status").out, "api is degraded: its last good document still serves");
    cr_assert_str_eq(text_at(assert_success(call("api.find", "{\"q\":\"a\"}")), "request"),
                     "GET /find?q=a");

    const char *folder = in_site("state/documents");
    cr_assert_eq(RUN("sh", "-c", format("sed -i s/title/tilte/ %s/*", folder)).status, 0);
    restart_and_await_trouble();
    assert_contains(assert_error(call("api.find", "{}"), "ToolOffline"), "cannot be read");

    cr_assert_eq(rename(site_write("new", format("%s# for s3cret-key\n", document)), path), 0);
    EVENTUALLY(at(call("api.find", "{}").json, "result"));
    cr_assert_eq(RUN("grep", "-r", "s3cret-key", folder).status, 1);
}

Test(openapi_document, a_chain_of_files_ends_at_its_bound) {
    for (int i = 1; i <= 100; i++)
        site_write(format("api/%d.yaml", i), format("properties: {a: {$ref: %d.yaml}}", i + 1));
    site_write(
        "api/doc.yaml",
        format(HEAD "%s%s", operation("good", ""),
               operation("deep", "parameters: [{name: q, in: query, schema: {$ref: 1.yaml}}]")));
    site_declare("api", NOWHERE "spec: ../api/doc.yaml");
    site_configure("");
    struct run run = CHECK_CONFIG();
    assert_contains(run.out, "is sound: 1 tool\n");
    assert_contains(run.err, "in chains of 100");
}

Test(openapi_document, a_document_kept_elsewhere_sees_no_credential_and_chooses_no_host) {
    struct mock_service shelf = mock_service_start("shelf", 0);
    struct mock_service pets = mock_service_start("pets", 0);
    site_write("servers/shelf/doc.yaml", pets_document(format("http://localhost:%u", pets.port)));
    const char *yaml = format("type: openapi\nspec: %s/files/doc.yaml\n", shelf.url);
    site_declare("pets", format("%sendpoint: %s\nheaders: {X-Key: s3cret-key}", yaml, pets.url));
    site_declare("astray", yaml);
    site_declare("moved", format("type: openapi\nspec: '%s/?reply=%%7B\"status\":302,\"headers\":"
                                 "[[\"Location\",\"%s/files/doc.yaml\"]]%%7D'",
                                 shelf.url, pets.url));
    gateway_start("");
    await_tool("pets.getPet");
    assert_success(call("pets.getPet", "{\"id\":\"1\"}"));
    EVENTUALLY(
        strstr(text_at(gateway_status(), "servers.0.trouble"), "not on the document's own host"));
    EVENTUALLY(strstr(text_at(gateway_status(), "servers.1.trouble"), "HTTP 302"));
    cr_assert_eq(scripted_count("shelf", "s3cret-key"), 0);
    cr_assert_eq(scripted_count("pets", "\"request\""), 1);
}

Test(openapi_document, a_real_document_in_the_tools_folder_serves_at_its_own_server_url) {
    struct mock_service service = mock_service_start("git", 0);
    cr_assert_eq(RUN("install", "-Dm644", in_shared_data("openapi/gitea-2.0.json"),
                     in_site("tools/gitea.json"))
                     .status,
                 0);
    site_declare("git",
                 format("type: openapi\nspec: gitea.json\nendpoint: %s/api/v1/", service.url));
    site_write("tools/doc.yaml",
               format("servers: [{url: 'http://127.0.0.1:{port}/v3', variables: {port: {default: "
                      "'1'}}}]\n" HEAD "%s",
                      operation("ping", "")));
    site_declare(
        "own", format("type: openapi\nspec: doc.yaml\nserver_variables: {port: %u}", service.port));
    gateway_start("");
    await_tool("git.repoGet");
    await_tool("own.ping");
    cr_assert_eq(json_array_size(at(gateway_status(), "servers.0.withheld")), 0);
    json_t *seen = assert_success(call("git.repoGet", "{\"owner\":\"a b\",\"repo\":\"c\"}"));
    cr_assert_str_eq(text_at(seen, "request"), "GET /api/v1/repos/a%20b/c");
    cr_assert_str_eq(text_at(assert_success(call("own.ping", "{}")), "request"), "GET /v3/ping");
}

static void *reload(void *run) {
    *(struct run *)run = TOOLGATE("reload");
    return NULL;
}

Test(openapi_document, a_reload_waits_for_a_document_only_while_its_worker_lives) {
    site_write("api/doc.yaml", format(HEAD "%s", operation("good", "")));
    site_declare("api", NOWHERE "spec: ../api/doc.yaml");
    gateway_start_replaceable("");
    await_tool("api.good");
    struct wire worker = wire_in_place_of("openapi:api", "openapi");
    pthread_t thread;
    struct run run;
    cr_assert_eq(pthread_create(&thread, NULL, reload, &run), 0);
    wire_await(&worker, MSG_DISCOVER);
    drop_wire(&worker);
    pthread_join(thread, NULL);
    assert_contains(format("%s%s", run.out, run.err), "its document has not been read");
}
