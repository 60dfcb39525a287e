/* The audit trail of several nodes. */
#include "tests/support/access_steps.h"
#include "tests/support/desk.h"
#include "tests/support/nodes.h"

#include "common/files.h"

#include <fcntl.h>
#include <libpq-fe.h>
#include <signal.h>

/* The node and the tool of each call among the JSON Lines. */
static const char *calls_in(const char *lines) {
    scoped(buffer) struct buffer seen = { 0 };
    for (struct slice rest = slice_of(lines), line; slice_split(&rest, '\n', &line);) {
        json_t *record = parse_json(format("%.*s", SLICE_ARGS(line)));
        if (!strcmp(text_at(record, "method"), "call_tool"))
            buffer_format(&seen, "%s:%s ", text_at(record, "node"), text_at(record, "tool_name"));
    }
    return format("%s", buffer_text(&seen));
}

static const char *flaws_seen_by(const struct node_under_test *node) {
    struct run run = ON(node, "audit", "verify");
    cr_assert_eq(run.status, 1, "%s", run.out);
    return run.err;
}

static struct node_under_test *two_nodes(const char *settings) {
    declare_echo("one", "");
    declare_echo("two", "");
    return nodes_start(2, settings);
}

/* As the console pages: each page is asked for by the `place` at which the last one ended. */
static const char *calls_paged_on(const struct node_under_test *node) {
    const char *url = text_at(ON(node, "status", "--json").json, "admin_address");
    unsigned port = (unsigned)strtoul(strrchr(url, ':') + 1, NULL, 10);
    const char *seen = "", *before = "";
    for (json_int_t place = 0; place != 1;) {
        struct reply page = desk_ask(port, gateway.admin_key, "search_audit",
                                     JSON("{'method':'call_tool','limit':1%s}", before));
        if (json_array_size(at(page.json, "result.records")) == 0)
            break;
        json_t *record = at(page.json, "result.records.0");
        seen = format("%s:%s %s", text_at(record, "node"), text_at(record, "tool_name"), seen);
        place = json_integer_value(at(record, "place"));
        before = format(",'before':%lld", place);
    }
    return seen;
}

Test(shared_trail, is_read_as_one_and_a_slow_commit_is_not_passed_over) {
    struct node_under_test *a = two_nodes(""), *b = a + 1;
    assert_success(call_on(a, NULL, "one", "{}"));
    assert_success(call_on(b, NULL, "two", "{}"));
    assert_success(call_on(a, NULL, "two", "{}"));
    cr_assert_str_eq(calls_in(DO_ON(b, "audit", "export")), "a:one b:two a:two ");
    cr_assert_str_eq(calls_in(DO_ON(a, "audit", "export", "--tool", "two")), "b:two a:two ");
    cr_assert_str_eq(calls_paged_on(b), "a:one b:two a:two ");
    json_t *newest = ON(b, "audit", "list", "--limit", "2", "--json").json;
    cr_assert_str_eq(text_at(newest, "records.0.node"), "b");
    cr_assert_str_eq(text_at(newest, "records.1.node"), "a");
    assert_contains(DO_ON(b, "audit", "verify"), "The chains of 2 nodes are intact");

    scoped(fd) int out = open(site_write("tail", ""), O_WRONLY | O_CLOEXEC);
    pid_t tail = start_program((const char *[]){ in_build("toolgate"), "--config", a->config,
                                                 "audit", "tail", "--json", NULL },
                               out, out);
    EVENTUALLY(!strcmp(calls_in(site_read("tail")), "a:one b:two a:two "));

    /* b's next record takes its place, and then waits for this uncommitted row. */
    PGconn *obstacle = PQconnectdb(postgres_url());
    PQclear(PQexec(obstacle,
                   "BEGIN; INSERT INTO toolgate.audit "
                   "SELECT 0, max(seq) + 1, 'b', '', '' FROM toolgate.audit WHERE node = 'b'"));
    use_node(b);
    struct pending_call *slow = call_begin(NULL, "one", "{}");
    EVENTUALLY(*postgres_query("SELECT pid FROM pg_locks WHERE NOT granted"));
    assert_success(call_on(a, NULL, "one", "{}"));
    const char *meanwhile = calls_in(DO_ON(a, "audit", "export"));
    PQfinish(obstacle);
    assert_success(call_wait(slow));
    const char *whole = calls_in(DO_ON(a, "audit", "export"));
    cr_assert(slice_starts_with(slice_of(whole), slice_of(meanwhile)), "%s/ %s", meanwhile, whole);
    cr_assert_eq(strlen(whole), 5 * strlen("a:one "));
    EVENTUALLY(!strcmp(calls_in(site_read("tail")), whole));
    kill(tail, SIGTERM);
    wait_for_program(tail);
}

Test(shared_trail, verify_finds_an_edit_a_cut_a_borrowed_chain_and_a_node_that_is_wholly_gone) {
    struct node_under_test *a = two_nodes("audit: {checkpoint_ms: 100}"), *b = a + 1;
    for (int i = 0; i < 4; i++)
        assert_success(call_on(b, NULL, "one", "{}"));
    assert_success(call_on(a, NULL, "one", "{}"));
    const char *last = postgres_query("SELECT lpad(max(seq)::text, 19, '0') FROM toolgate.audit "
                                      "WHERE node = 'b'");
    EVENTUALLY(
        RUN("grep", "-qa", last, in_site("a/audit.witnessed")).status == 0 &&
        *postgres_query("SELECT 1 FROM toolgate.grants WHERE kind = 'checkpoint' AND id = 'b' "
                        "AND substr(body, 1, 19) = (SELECT lpad(max(seq)::text, 19, '0')::bytea "
                        "FROM toolgate.audit WHERE node = 'b')"));
    cr_assert_eq(node_end(b, SIGTERM), 0);
    DO_ON(a, "audit", "verify", "--log", in_site("gateway.log"));

    postgres_query("UPDATE toolgate.audit SET record = record || ' ' WHERE (node, seq) = ('b', 2)");
    assert_contains(flaws_seen_by(a), "of the node 'b', record 2 is not as it was written");
    postgres_query("DELETE FROM toolgate.audit WHERE node = 'b' AND seq >= 2");
    assert_contains(flaws_seen_by(a), "are missing from the end");

    postgres_query("DELETE FROM toolgate.audit WHERE node = 'b';"
                   "DELETE FROM toolgate.nodes WHERE name = 'b';"
                   "DELETE FROM toolgate.grants WHERE id = 'b';"
                   "INSERT INTO toolgate.audit (node, seq, record, mac) "
                   "SELECT 'z', seq, record, mac FROM toolgate.audit WHERE node = 'a' AND seq = 1");
    cr_assert_eq(node_end(a, SIGTERM), 0);
    node_start(a);
    assert_contains(flaws_seen_by(a), "of the node 'b', records 1 to");
    assert_contains(flaws_seen_by(a), "of the node 'z', record 1 is not as it was written");
    assert_lacks(flaws_seen_by(a), "of the node 'a'");
}

Test(shared_trail, each_node_retires_its_own_records_and_filters_use_the_index) {
    struct node_under_test *a = two_nodes(""), *b = a + 1;
    assert_success(call_on(a, NULL, "one", "{}"));
    for (int i = 0; i < 1100; i++) {
        use_node(i % 2 ? a : b);
        tools_listed_for(NULL);
    }
    assert_success(call_on(b, NULL, "two", "{}"));
    EVENTUALLY(*postgres_query("SELECT block FROM toolgate.audit_blocks"));
    cr_assert_str_eq(calls_in(DO_ON(b, "audit", "export", "--method", "call_tool")),
                     "a:one b:two ");
    /* What the summary does not know of is not looked at. */
    postgres_query("INSERT INTO toolgate.audit SELECT 0, 0, 'a', record, mac FROM toolgate.audit "
                   "WHERE place = 500; UPDATE toolgate.audit SET record = '{\"tool_name\":\"x\"}' "
                   "WHERE place = 500");
    cr_assert_str_empty(DO_ON(a, "audit", "export", "--tool", "x"));
    postgres_query("UPDATE toolgate.audit SET record = (SELECT record FROM toolgate.audit WHERE "
                   "place = 0) WHERE place = 500; DELETE FROM toolgate.audit WHERE place = 0");

    node_configure(b, "audit: {checkpoint_ms: 100, keep_bytes: 65536}");
    DO_ON(b, "reload");
    EVENTUALLY(!*postgres_query("SELECT 1 FROM toolgate.audit WHERE (node, seq) = ('b', 1)"));
    cr_assert_str_eq(postgres_query("SELECT min(seq) FROM toolgate.audit WHERE node = 'a'"), "1");
    assert_contains(DO_ON(a, "audit", "verify"), "The chains of 2 nodes are intact");
}
