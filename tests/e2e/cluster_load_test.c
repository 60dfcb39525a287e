/* Three nodes behind nginx, with the configuration that is shipped. */
#include "tests/support/access_steps.h"
#include "tests/support/nodes.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define CLIENTS 6
#define QPS 100
#define BURST 20
#define MOST_ANSWERS 100000

static struct node_under_test *nodes, *balancer;
static const char *answered[MOST_ANSWERS];
static _Atomic size_t answer_count, success_count, effect_count;
static _Atomic bool is_over;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct reply send_as(const char *key, size_t client, const char *params) {
    struct reply reply =
        HTTP(.port = balancer->port, .key = key,
             .headers = { format("X-Toolgate-Affinity: %zu", client) },
             .body = JSON("{'jsonrpc':'2.0','id':1,'method':'call_tool','params':%s}", params));
    if (at(reply.json, "result.req_id") && answer_count < MOST_ANSWERS - CLIENTS)
        answered[answer_count++] = text_at(reply.json, "result.req_id");
    return reply;
}

static bool has_succeeded(struct reply reply) {
    return strcmp(text_at(reply.json, "result.status"), "success") == 0;
}

static void *keep_calling(void *argument UNUSED) {
    for (size_t i = 0; !is_over; i++)
        if (has_succeeded(send_as(NULL, i, "{'tool':'echo'}")))
            success_count++;
        else
            usleep(30000);
    return NULL;
}

static struct {
    const char *key;
    _Atomic(const char *) repeat; /* of the latest call that was approved */
} deeds;

static void *keep_repeating(void *argument UNUSED) {
    for (size_t i = 0; !is_over; i++, usleep(20000))
        if (deeds.repeat)
            send_as(deeds.key, i, deeds.repeat);
    return NULL;
}

/* Each approval adds a line of its own, so one that was used twice shows. */
static void *keep_approving(void *argument UNUSED) {
    for (size_t i = 0; !is_over; i++, usleep(20000)) {
        const char *call =
            format("'tool':'%s','arguments':{'n':%zu}", i % 2 ? "staged" : "rerun", i);
        struct reply asked = send_as(deeds.key, i, format("{%s}", call));
        const char *id = text_at(asked.json, "result.approval_id");
        if (!id[0] || ON(&nodes[i / 2 % 2], "approval", "approve", id).status != 0)
            continue;
        deeds.repeat = format("{%s,'approval_id':'%s'}", call, id);
        effect_count += has_succeeded(send_as(deeds.key, i + 1, deeds.repeat));
    }
    return NULL;
}

static void await_progress(void) {
    size_t calls = success_count + QPS / 2, effects = effect_count + 3;
    EVENTUALLY(success_count >= calls && effect_count >= effects);
}

static void assert_all_answers_are_recorded(void) {
    DO_ON(nodes, "audit", "verify");
    const char *trail = DO_ON(nodes, "audit", "export");
    for (size_t i = 0; i < answer_count; i++)
        cr_assert(strstr(trail, answered[i]), "%s was answered, and has no record", answered[i]);
    for (size_t i = 0; i < 3; i++)
        assert_contains(trail, format("\"node\":\"%s\"", nodes[i].name));
}

static void assert_no_effect_is_repeated(void) {
    const char *log = in_site("data/log");
    cr_assert_str_eq(RUN("sh", "-c", "sort \"$0\" | uniq -d", log).out, "");
    cr_assert_geq(strtoul(RUN("wc", "-l", log).out, NULL, 10), effect_count);
}

static void check_affinity(void) {
    use_node(balancer);
    for (size_t i = 0; i < 6; i++) {
        const char *key = session_of(gateway.admin_key, "{}");
        struct mcp_client *client = MCP_CLIENT(.key = key);
        for (size_t k = 0; k < 3; k++)
            assert_has(mcp_ask(client, "tools/list", "{}"), "'echo'");
        const char *id = text_at(call_as(key, "long", "{}").json, "result.result_id");
        const char *page = JSON("{'result_id':'%s'}", id);
        assert_success(call_as(key, "context_loader", page));

        size_t strangers = 0;
        for (size_t k = 0; k < 3; k++)
            strangers += !!strstr(call_on(&nodes[k], key, "context_loader", page).body,
                                  "kept only by the node that gave it");
        cr_assert_eq(strangers, 2);
    }
    use_node(&nodes[0]);
    struct mcp_client *client = MCP_CLIENT(.key = gateway.admin_key);
    use_node(&nodes[1]);
    assert_contains(mcp_ask(client, "tools/list", "{}").body, "was opened on another node");

    use_node(balancer);
    scoped(fd) int socket = raw_open();
    raw_send(socket,
             format("GET /ws HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nAuthorization: Bearer %s\r\n"
                    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n",
                    balancer->port, gateway.admin_key));
    cr_assert_eq(raw_receive_head(socket).status, 101);
    cr_assert_eq(HTTP(.path = "/v1/models", .key = gateway.admin_key).status, 200);
}

static void declare_deed_applied(const char *apply) {
    site_declare(
        apply,
        format("dangerous: true\napply: %s\nparameters: {properties: {n: {}}, required: [n]}\n"
               "endpoint: {command: [sh, -c, 'echo \"$1\" >>log', sh, '{n}']}\n"
               "sandbox: {write: [$SITE/data], cwd: $SITE/data}",
               apply));
}

Test(cluster, under_load_a_node_is_killed_and_the_database_restarts) {
    site_write("data/log", "");
    declare_echo("echo", format("rate_limit: {qps: %d, burst: %d}", QPS, BURST));
    site_declare("long", "endpoint: {command: [seq, '100000']}");
    declare_deed_applied("staged");
    declare_deed_applied("rerun");
    nodes = nodes_start(3, "approval: {max_pending_per_caller: 200}");
    balancer = balancer_start();
    deeds.key = gateway.admin_key;
    check_affinity();

    pthread_t threads[CLIENTS];
    double began = now();
    for (size_t i = 0; i < CLIENTS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL,
                                    i == 0   ? keep_approving
                                    : i == 1 ? keep_repeating
                                             : keep_calling,
                                    NULL),
                     0);
    await_progress();
    node_end(&nodes[2], SIGKILL);
    await_progress();
    postgres_stop(SIGQUIT);
    EVENTUALLY(!node_is_ready(&nodes[0]) && !node_is_ready(&nodes[1]));
    assert_contains(assert_error(call_on(nodes, NULL, "rerun", "{'n':-1}"), "Overloaded"),
                    "database");
    postgres_start("");
    EVENTUALLY(node_is_ready(&nodes[0]) && node_is_ready(&nodes[1]));
    await_progress();
    is_over = true;
    for (size_t i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);

    cr_assert_leq((double)success_count, 1.1 * (QPS * (now() - began) + BURST));
    assert_all_answers_are_recorded();
    assert_no_effect_is_repeated();
}
