#include "tests/support/nodes.h"

#include "tests/support/access_steps.h"
#include "tests/support/loopback.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TEST_NODES 4

static struct node_under_test nodes[MAX_TEST_NODES], balancer;
static size_t node_count;

static void end_all(void) {
    if (balancer.pid)
        node_end(&balancer, SIGTERM);
    for (size_t i = 0; i < node_count; i++)
        if (nodes[i].pid && kill(nodes[i].pid, SIGTERM) == 0)
            kill(nodes[i].pid, SIGCONT);
    for (size_t i = 0; i < node_count; i++)
        if (nodes[i].pid && wait_for_program(nodes[i].pid) != 0) {
            fprintf(stderr, "%s did not end cleanly:\n%s\n", nodes[i].name, gateway_log());
            abort();
        }
}

void node_configure(const struct node_under_test *node, const char *settings) {
    const char *store = postgres_store(node->name);
    site_write(format("config/%s.yaml", node->name),
               format("%s\n%.*s, lost_after_ms: 1000}\nport: %u\nadmin: {port: 0}\n"
                      "state_dir: ../%s\n%s",
                      settings, (int)(strrchr(store, '}') - store), store, node->port, node->name,
                      strstr(settings, "rate_limit:") ? "" : "rate_limit: {enabled: false}\n"));
}

struct node_under_test *node_add(const char *settings) {
    cr_assert_lt(node_count, MAX_TEST_NODES);
    struct node_under_test *node = &nodes[node_count];
    node->name = format("%c", (char)('a' + node_count++));
    node->config = in_site(format("config/%s.yaml", node->name));
    loopback_reserve(&node->port);
    node_configure(node, settings);
    return node;
}

static void launch(struct node_under_test *node, const char *const *argv) {
    scoped(fd) int log =
        open(in_site("gateway.log"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    node->pid = start_program(argv, log, log);
}

static void launch_gateway(struct node_under_test *node) {
    launch(node, (const char *[]){ in_build("toolgated"), "--config", node->config, NULL });
}

bool node_is_ready(const struct node_under_test *node) {
    cr_assert_eq(waitpid(node->pid, NULL, WNOHANG), 0, "%s has ended:\n%s", node->name,
                 gateway_log());
    return HTTP(.port = node->port, .path = "/health", .key = "").status == 200;
}

void node_start(struct node_under_test *node) {
    launch_gateway(node);
    EVENTUALLY(node_is_ready(node));
}

static const char *first_key(const char *name) {
    const char *found = NULL;
    for (size_t i = 0; i < node_count; i++) {
        const char *text = site_read(format("%s/%s.key", nodes[i].name, name));
        cr_assert(!text || !found, "two nodes have a file for the key '%s'", name);
        found = found ?: text;
    }
    cr_assert(found);
    return format("%.*s", (int)strcspn(found, "\n"), found);
}

struct node_under_test *nodes_start(size_t count, const char *settings) {
    unsetenv("TOOLGATE_KEY");
    postgres_start("");
    atexit(end_all);
    for (size_t i = 0; i < count; i++)
        node_add(settings); /* each rewrites the key file, so none may be reading it yet */
    for (size_t i = 0; i < count; i++)
        launch_gateway(&nodes[i]);
    for (size_t i = 0; i < count; i++)
        EVENTUALLY(node_is_ready(&nodes[i]));
    gateway.agent_key = first_key("agent");
    gateway.admin_key = first_key("admin");
    use_node(nodes);
    return nodes;
}

int node_end(struct node_under_test *node, int signal_number) {
    pid_t pid = node->pid;
    cr_assert_gt(pid, 0);
    node->pid = 0;
    kill(pid, signal_number);
    return wait_for_program(pid);
}

void use_node(const struct node_under_test *node) {
    gateway.port = node->port;
}

const char *output_of_success(struct run run) {
    cr_assert_eq(run.status, 0, "%s%s", run.out, run.err);
    return run.out;
}

struct reply ask_on(const struct node_under_test *node, const char *key, const char *method,
                    const char *params) {
    return desk_ask(node->port, key, method, JSON("%s", params));
}

struct reply call_on(const struct node_under_test *node, const char *key, const char *tool,
                     const char *arguments) {
    return ask_on(node, key, "call_tool", format("{'tool':'%s','arguments':%s}", tool, arguments));
}

json_t *node_as_seen_by(const struct node_under_test *observer,
                        const struct node_under_test *node) {
    json_t *all = at(ON(observer, "status", "--json").json, "nodes");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (strcmp(text_at(json_array_get(all, i), "name"), node->name) == 0)
            return json_array_get(all, i);
    return NULL;
}

pid_t node_store_worker(const struct node_under_test *node) {
    json_t *store = named(at(ON(node, "status", "--json").json, "workers"), "store");
    cr_assert_gt(json_integer_value(at(store, "pid")), 0);
    return (pid_t)json_integer_value(at(store, "pid"));
}

struct node_under_test *balancer_start(void) {
    balancer.name = "nginx";
    loopback_reserve(&balancer.port);
    output_of_success(RUN("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                          "/CN=gateway", "-keyout", in_site("key.pem"), "-out",
                          in_site("certificate.pem")));
    const char *edits =
        format("s/10.0.0.1:[0-9]*/127.0.0.1:%u/; s/10.0.0.2:[0-9]*/127.0.0.1:%u/; "
               "s/10.0.0.3:[0-9]*/127.0.0.1:%u/; s/443 ssl/127.0.0.1:%u/; "
               "s|/etc/ssl/toolgate|%s|",
               nodes[0].port, nodes[1].port, nodes[2].port, balancer.port, in_site(""));
    const char *shipped =
        output_of_success(RUN("sed", edits, in_checkout("packaging/examples/nginx.conf")));
    const char *config = site_write(
        "nginx/nginx.conf",
        format("daemon off; master_process off; pid pid; events {}\n"
               "http { access_log off; client_body_temp_path body; proxy_temp_path proxy;\n"
               "fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;\n%s}\n",
               shipped));
    launch(&balancer, (const char *[]){ "/usr/sbin/nginx", "-p", in_site("nginx"), "-e", "stderr",
                                        "-c", config, NULL });
    EVENTUALLY(node_is_ready(&balancer));
    return &balancer;
}
