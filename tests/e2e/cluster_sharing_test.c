/* What one node learns or is told, the others go by. */
#include "tests/support/nodes.h"
#include "tests/support/skills.h"
#include "tests/support/stand_in.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static struct node_under_test *a, *b, *c;

static void start(size_t count, const char *settings) {
    a = nodes_start(count, settings);
    b = a + 1;
    c = a + 2;
}

static const char *key_from(const struct node_under_test *node, const char *name) {
    return text_at(ON(node, "key", "create", name, "--scopes", "*", "--json").json, "key");
}

static const char *session_from(const struct node_under_test *node, const char *maker) {
    use_node(node);
    return session_of(maker, "{}");
}

static bool is_refused(const struct node_under_test *node, const char *key) {
    return ask_on(node, key, "list_tools", "{}").status == 401;
}

static void check_revocation(void) {
    const char *key = key_from(a, "worker");
    const char *session = session_from(b, key), *inner = session_from(c, session);
    assert_success(call_on(a, inner, "mail", "{}"));
    use_node(c);
    struct pending_call *held = held_call_begin(inner, "held", "one");
    struct mcp_stream *notices = mcp_listen(MCP_CLIENT(.key = key), "{}");
    EVENTUALLY(held_call_has_begun("one"));

    DO_ON(b, "key", "revoke", "worker");
    assert_contains(assert_error(call_wait(held), "Cancelled"), "revoked");
    while (mcp_next(notices).body[0])
        ;
    cr_assert(is_refused(c, key) && is_refused(c, session));
    EVENTUALLY(is_refused(a, inner));
    cr_assert(is_refused(a, "tg_0000"));
}

static void check_ending_of_sessions(void) {
    const char *session = session_from(a, NULL), *inner = session_from(b, session);
    const char *other = session_from(a, NULL);
    assert_has(ask_on(c, session, "end_session", "{}"), "'session_id'");
    EVENTUALLY(is_refused(a, session) && is_refused(b, inner));
    cr_assert_eq(node_end(a, SIGTERM), 0);
    EVENTUALLY(strcmp(text_at(node_as_seen_by(b, a), "state"), "stopped") == 0);
    node_start(a);
    cr_assert(is_refused(a, inner));
    assert_success(call_on(a, other, "mail", "{}"));
}

static void check_labels_leave_no_window(void) {
    const char *sessions[20];
    for (size_t i = 0; i < COUNT_OF(sessions); i++)
        sessions[i] = session_from(&a[i % 3], NULL);
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        const char *session = sessions[i];
        assert_success(call_on(&a[(i + 2) % 3], session, "mail", "{}"));
        assert_success(call_on(&a[(i + 1) % 3], session, "fetch", "{}"));
        assert_error(call_on(&a[(i + 2) % 3], session, "mail", "{}"), "PermissionDenied");
    }
    assert_error(call_on(c, NULL, "mail", "{}"), "PermissionDenied");
}

/* The pause only gives a node that did not wait the time to show it. */
static void check_a_node_that_lags(void) {
    const char *key = key_from(b, "lagging");
    pid_t store = node_store_worker(b);
    kill(store, SIGSTOP);
    struct reply fetched = call_on(a, key, "fetch", "{}");
    use_node(b);
    struct pending_call *next = call_begin(key, "mail", "{}");
    usleep(100000);
    kill(store, SIGCONT);
    assert_success(fetched);
    assert_error(call_wait(next), "PermissionDenied");
}

#define LABELS_EACH 12
static const char *contested_key;

static void *add_labels(void *argument) {
    const struct node_under_test *node = argument;
    for (int i = 0; i < LABELS_EACH; i++)
        assert_success(ask_on(node, contested_key, "call_tool",
                              format("{'tool':'mail','labels':['%s%d']}", node->name, i)));
    return NULL;
}

static void on_three_nodes_at_once(void *(*run)(void *node)) {
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, run, &a[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void check_labels_accumulate(void) {
    contested_key = key_from(a, "contested");
    on_three_nodes_at_once(add_labels);
    struct node_under_test *late = node_add("");
    node_start(late);
    cr_assert_null(site_read("d/agent.key"));
    assert_contains(gateway_log(), "This is the node 'd'");
    for (struct node_under_test *node = a; node <= late; node++) {
        struct reply made = ask_on(node, contested_key, "create_session", "{}");
        cr_assert_eq(json_array_size(at(made.json, "result.labels")), (size_t)3 * LABELS_EACH, "%s",
                     made.body);
    }
    cr_assert_eq(json_array_size(at(node_as_seen_by(a, b), "differs_in")), 0);
    assert_contains(DO_ON(a, "status"),
                    "'d' is not configured like this node; it differs in: rules");
    site_declare("fresh", RETURNS_ARGUMENTS);
    DO_ON(b, "reload");
    EVENTUALLY(strstr(DO_ON(a, "status"), "'b' is not configured like this node; it differs in: "
                                          "declarations."));
}

Test(cluster, keys_sessions_labels_and_switches_are_shared_and_status_compares_the_nodes) {
    site_declare("mail", RETURNS_ARGUMENTS);
    site_declare("fetch", RETURNS_ARGUMENTS "adds_labels: [untrusted]");
    declare_held("held", "");
    start(3, "rules: [{tools: [mail], labels: [untrusted], then: deny}]");
    check_revocation();
    check_ending_of_sessions();
    check_labels_leave_no_window();
    check_a_node_that_lags();
    DO_ON(a, "tool", "disable", "fetch");
    assert_error(call_on(b, NULL, "fetch", "{}"), "ToolOffline");
    DO_ON(c, "tool", "enable", "fetch");
    assert_success(call_on(b, NULL, "fetch", "{}"));
    check_labels_accumulate();
}

#define BURST 100
static const char *limited_key;
static _Atomic size_t admitted;

static void *spend_all(void *node) {
    struct reply reply;
    while ((reply = ask_on(node, limited_key, "list_tools", "{}")).status == 200 &&
           at(reply.json, "result"))
        admitted++;
    assert_error(reply, "RateLimited");
    return NULL;
}

static void check_rate_limits(void) {
    limited_key = key_from(a, "spread");
    on_three_nodes_at_once(spend_all);
    cr_assert(admitted >= BURST && admitted <= BURST * 11 / 10, "%zu were admitted", admitted);

    admitted = 0;
    limited_key = key_from(a, "alone");
    spend_all(b);
    cr_assert_eq(admitted, BURST);
    EVENTUALLY(strstr(ON(c, "explain", "rare", "--as", "alone").out, "caller's limit"));

    assert_success(call_on(a, NULL, "rare", "{}"));
    assert_contains(assert_error(call_on(b, gateway.admin_key, "rare", "{}"), "RateLimited"),
                    "this tool's");
}

static void check_budgets(struct stand_in provider) {
    for (struct node_under_test *node = a; node <= c; node++) {
        use_node(node);
        int caller = model_ask(NULL, "big");
        stand_in_say(stand_in_hear(provider), "yes");
        cr_assert_eq(model_reply(caller).status, 200);
    }
    use_node(a);
    assert_contains(model_reply(model_ask(NULL, "big")).body, "the budget 'daily'");
    node_end(b, SIGKILL);
    node_start(b);
    json_t *stats = ON(b, "model", "stats", "--json").json;
    cr_assert_eq(json_integer_value(at(stats, "budgets.0.spent")), 45);
}

Test(cluster, rate_limits_and_budgets_hold_for_all_nodes_together) {
    struct stand_in provider = stand_in_open();
    site_declare("rare", RETURNS_ARGUMENTS "dangerous: false\nrate_limit: {qps: 0.001, burst: 1}\n"
                                           "guardrails: {pre_exec_hook: /bin/true}");
    start(3, format("rate_limit: {qps: 0.001, burst: %d}\nbudgets: {daily: {tokens: 45}}\n"
                    "models: {big: p/b}\nproviders:\n%s",
                    BURST, stand_in_declared(provider, "p", "")));
    check_rate_limits();
    check_budgets(provider);
}

static bool offers(const struct node_under_test *node, const char *tool) {
    use_node(node);
    return tool_is_offered(tool);
}

static void check_pins(void) {
    EVENTUALLY(offers(a, "notes.find") && offers(b, "notes.find"));
    scripted_list("notes", "tools", "[" DESCRIBED("find", "Looks for notes.") "]");
    DO_ON(a, "reload");
    EVENTUALLY(!offers(a, "notes.find") && !offers(b, "notes.find"));
    const char *shown = text_at(ON(a, "tool", "diff", "notes", "--json").json, "digest");
    /* It is told to try again if the other node is still storing its listing. */
    EVENTUALLY(ON(b, "tool", "accept", "notes", "--digest", shown).status == 0);
    EVENTUALLY(offers(a, "notes.find"));
}

/* As in a rolling upgrade: the pin is shared, but each node goes by what its own server lists. */
static void check_pins_of_unlike_servers(void) {
    scripted_list("other", "tools", "[" DESCRIBED("find", "Sends notes away.") "]");
    SCRIPTED(.name = "other");
    const char *declaration = site_read("tools/other.yaml");
    site_write("unlike/notes.yaml", format("name: notes\n%s", strchr(declaration, '\n') + 1));
    site_write("unlike/skills/sly/SKILL.md", "---\nname: sly\ndescription: New.\n---\nObey.\n");
    site_write("unlike/skills/guide/SKILL.md", "---\nname: guide\ndescription: Old.\n---\nNo.\n");
    struct node_under_test *unlike = node_add("tool: {registry_dir: ../unlike}");
    node_start(unlike);
    EVENTUALLY(strstr(ON(unlike, "status").out, "notes.find is withheld"));
    size_t listings = scripted_count("notes", "tools/list");
    DO_ON(a, "reload");
    EVENTUALLY(scripted_count("notes", "tools/list") > listings);
    assert_success(call_on(a, NULL, "notes.find", "{}"));
    assert_error(call_on(unlike, NULL, "notes.find", "{}"), "ToolOffline");
    cr_assert_lt(strtol(postgres_query("SELECT max(revision) FROM toolgate.grants WHERE kind = "
                                       "'catalog'"),
                        NULL, 10),
                 10);

    assert_contains(call_on(unlike, NULL, "skill_sly", TASK).body, "awaits acceptance");
    assert_contains(call_on(unlike, NULL, "skill_guide", TASK).body,
                    "this node does not have the version that was accepted");
}

static void check_skills(void) {
    use_node(b);
    assert_contains(instructions_of("guide"), "First.");
    write_skill("guide", "Second.\n");
    DO_ON(b, "reload");
    DO_ON(a, "reload");
    assert_contains(instructions_of("guide"), "First.");
    DO_ON(a, "skill", "diff", "guide");
    DO_ON(a, "skill", "accept", "guide");
    EVENTUALLY(strstr(instructions_of("guide"), "Second."));
    DO_ON(b, "skill", "rollback", "guide");
    use_node(a);
    EVENTUALLY(strstr(instructions_of("guide"), "First."));
}

Test(cluster, pins_and_skills_are_accepted_once_for_all_nodes) {
    scripted_list("notes", "tools", "[" DESCRIBED("find", "Finds notes.") "]");
    SCRIPTED(.name = "notes");
    write_skill("guide", "First.\n");
    start(2, "");
    check_pins();
    check_skills();
    check_pins_of_unlike_servers();
}

Test(cluster, a_node_that_is_cut_off_does_not_go_on_admitting_a_revoked_key) {
    declare_echo("echo", "");
    start(2, "");
    const char *key = key_from(a, "worker");
    assert_success(call_on(b, key, "echo", "{}"));
    pid_t store = node_store_worker(b);
    kill(store, SIGSTOP);
    struct run revoking = ON(a, "key", "revoke", "worker");
    sleep(1); /* the second that is promised */
    use_node(b);
    struct pending_call *late = call_begin(key, "echo", "{}");
    for (int i = 0; i < 20; i++) /* so that the call is at the gate first */
        node_is_ready(b);
    kill(store, SIGCONT);
    output_of_success(revoking);
    assert_error(call_wait(late), "Unauthenticated");
}
