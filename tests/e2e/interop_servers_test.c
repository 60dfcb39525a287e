/* The checks are in tests/interop/real_servers.mjs. */
#include "tests/support/scene.h"
#include "tests/support/scripted.h"

static void declare_node_server(const char *name, const char *words, const char *yaml) {
    site_declare(name, format("type: mcp\ntransport: stdio\ncommand: [node, %s/%s]\n%s",
                              in_checkout("tests/interop"), words, yaml));
}

#define FROM_NPM(name) "node_modules/@modelcontextprotocol/server-" name "/dist/index.js"

static void run_clients(const char *scenario, const char *other_key) {
    struct run run = RUN("node", in_checkout("tests/interop/real_servers.mjs"), scenario,
                         format("http://127.0.0.1:%u", gateway.port), in_site(""),
                         in_build("toolgate"), other_key);
    cr_assert_eq(run.status, 0, "status %d: %.4000s", run.status, run.err);
}

Test(interop_servers, both_official_clients_work_on_three_sandboxed_servers_by_every_route) {
    site_write("data/README", "All that the file server's sandbox shows of the site.\n");
    declare_node_server(
        "files", FROM_NPM("filesystem") ", $SITE",
        "sandbox: {write: [$SITE/data]}\n"
        "overrides: {write_file: {dangerous: false}, edit_file: {dangerous: false}}");
    declare_node_server("memory", FROM_NPM("memory"),
                        "sandbox: {env: {MEMORY_FILE_PATH: /toolgate/home/graph.jsonl}}");
    declare_node_server("all", FROM_NPM("everything") ", stdio", "");
    gateway_start("");
    await_tool("files.write_file");
    await_tool("memory.read_graph");
    await_tool("all.trigger-sampling-request");
    run_clients("work", "");

    const char *other_key = CREATE_KEY("other", "--scopes", "*");
    cr_assert_eq(gateway_stop(), 0);
    cr_assert_eq(remove(in_site("tools/files.yaml")) | remove(in_site("tools/all.yaml")), 0);
    gateway_start(NULL);
    run_clients("recall", other_key);
}

Test(interop_servers, both_official_clients_work_on_an_official_stateless_server) {
    declare_node_server("new", "sdk_server.mjs", "");
    gateway_start("");
    await_tool("new.greet");
    run_clients("stateless", "");
}
