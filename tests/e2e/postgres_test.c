/* The store on PostgreSQL: joining, its secrets, and the database's absence. */
#include "tests/support/certificates.h"
#include "tests/support/loopback.h"
#include "tests/support/postgres.h"
#include "tests/support/scene.h"
#include "tests/support/shell.h"

#include <libpq-fe.h>
#include <signal.h>

static void start_node(void) {
    declare_echo("echo", "");
    postgres_start("");
    gateway_start(postgres_store("a"));
}

/* Returns what the gateway says as it gives up. */
static const char *refusal_of(const char *settings) {
    const char *path = site_write("config/other.yaml", format("port: 0\n%s", settings));
    struct run run = RUN("timeout", "60", in_build("toolgated"), "--config", path);
    cr_assert_eq(run.status, 1, "%s", run.err);
    assert_lacks(run.err, POSTGRES_PASSWORD);
    return run.err;
}

static const char *store_with(const char *url, const char *more) {
    postgres_store("a");
    return format("store: {url: '%s', key_file: $SITE/store.key, %s}\n", url, more);
}

static const char *url_at(const char *authority, const char *rest) {
    postgres_url();
    return format("postgresql://%s:%u/%s", authority, postgres.port, rest);
}

static bool is_healthy(void) {
    return HTTP(.path = "/health", .key = "").status == 200;
}

Test(postgres, a_node_keeps_its_keys_and_its_chain_there_and_a_wrong_key_or_name_is_refused) {
    start_node();
    const char *key = CREATE_KEY("reader", "--scopes", "*");
    cr_assert_str_eq(text_at(audit_record_of(call_as(key, "echo", "{}")), "node"), "a");
    cr_assert_null(site_read("state/store/toolgate.db"));
    cr_assert_null(site_read("state/signing.key"));
    cr_assert_str_eq(postgres_query("SELECT count(*) FROM toolgate.records "
                                    "WHERE record->>'caller' = 'reader'"),
                     "1");

    assert_contains(refusal_of(format("state_dir: ../twin\n%s", postgres_store("a"))),
                    "another running gateway is the node 'a'");
    site_write("other.key", format("%064d", 7));
    assert_contains(refusal_of(format("state_dir: ../twin\nstore: {url: '%s', node: b, "
                                      "key_file: $SITE/other.key}",
                                      postgres_url())),
                    "store.key_file is not the key that this database was made with");
    assert_success(call_as(key, "echo", "{}"));

    cr_assert_eq(gateway_stop(), 0);
    assert_contains(refusal_of(postgres_store("b")), "is the state folder of the node 'a'");
    assert_contains(refusal_of(""), "are on PostgreSQL; set store.url");
    site_write("store.key", "\xef\xbb\xbf"
                            "00112233445566778899AABBCCDDEEFF00112233445566778899aabbccddeeff\r\n");
    gateway_start(NULL);
    assert_success(call_as(key, "echo", "{}"));
    assert_contains(TOOLGATE("audit", "verify").out, "The chain is intact");
    assert_lacks(gateway_log(), POSTGRES_PASSWORD);
}

Test(postgres, what_waiting_cannot_cure_ends_the_start_with_its_cure_and_no_password) {
    postgres_start("");
    const char *user = "toolgate:" POSTGRES_PASSWORD "@127.0.0.1";
    const char *const cases[][3] = {
        { url_at("toolgate:wrong@127.0.0.1", "toolgate"), "", "correct the user or the password" },
        { url_at("toolgate@127.0.0.1", "toolgate"), "", "set store.password_file" },
        { url_at("toolgate@127.0.0.1", "toolgate"), "password_file: none", "No such file" },
        { url_at(user, "toolgate"), "password_file: other.yaml", "keep one" },
        { url_at(user, "other"), "", "make it, or correct store.url" },
        { url_at(user, "toolgate?sslmode=require"), "", "does not support SSL" },
        { url_at(user, "toolgate?sslrootcert=/a"), "", "there are store.ca_file" },
        { url_at("toolgate:" POSTGRES_PASSWORD "%zz@127.0.0.1", "a"), "", "cannot be read" },
        { url_at("toolgate:" POSTGRES_PASSWORD "/a@127.0.0.1", "a"), "", "would be misread" },
        { url_at("127.0.0.1", "toolgate"), "", "needs a user" },
        { "postgresql:///toolgate", "", "needs a host" },
        { url_at(user, "toolgate"), "node: a/b", "must be at most 63 letters" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(refusal_of(store_with(cases[i][0], cases[i][1])), cases[i][2]);
    assert_contains(refusal_of(format("store: {url: '%s'}", postgres_url())), "'store.key_file'");
    assert_contains(refusal_of("store: {node: a}"), "set 'store.url'");
    const char *sound = postgres_store("a");
    site_write("store.key", "00112233445566778899aabbccddeeff");
    assert_contains(refusal_of(sound), "is no key");

    postgres_query("CREATE SCHEMA toolgate; CREATE TABLE toolgate.theirs (a int)");
    assert_contains(refusal_of(postgres_store("a")), "tables that are not Toolgate's");
    postgres_query("CREATE TABLE toolgate.cluster AS SELECT 99::bigint AS version");
    assert_contains(refusal_of(postgres_store("a")), "a newer Toolgate wrote the database");
    postgres_query("DROP TABLE toolgate.theirs, toolgate.cluster; DROP SCHEMA toolgate;"
                   "REVOKE CREATE ON DATABASE toolgate FROM toolgate");
    assert_contains(refusal_of(postgres_store("a")), "permission denied");
}

Test(postgres, tls_is_verified_against_a_private_authority_and_the_password_stays_in_its_file) {
    struct certificates made = certificates_make();
    certificates_make_authority("stranger");
    shell_on_host(format("install -m 600 %s %s", made.server, in_postgres("server.pem")));
    postgres_start("ssl = on\nssl_cert_file = '../server.pem'\nssl_key_file = '../server.pem'");
    site_write("password", POSTGRES_PASSWORD "\r\n");
    const char *url = url_at("toolgate@127.0.0.1", "toolgate");
    const char *trusting = "password_file: $SITE/password, ca_file: $SITE/ca.pem";
    assert_contains(
        refusal_of(store_with(url, "password_file: $SITE/password, ca_file: $SITE/stranger.pem")),
        "name its authority in store.ca_file");
    assert_contains(refusal_of(store_with(url_at("toolgate@localhost", "toolgate"), trusting)),
                    "as its certificate does");
    /* A name beyond loopback, though the connection stays on it. */
    assert_contains(
        refusal_of(store_with(url_at("toolgate@db.invalid", "toolgate?hostaddr=127.0.0.1"),
                              "password_file: $SITE/password")),
        "store.ca_file");

    declare_echo("echo", "");
    gateway_start(store_with(url, trusting));
    assert_success(call("echo", "{}"));
    cr_assert_str_eq(postgres_query("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "
                                    "WHERE application_name LIKE 'toolgate %'"),
                     "t");
    assert_lacks(gateway_log(), POSTGRES_PASSWORD);
    const char *status = RUN("cat", format("/proc/%d/status", gateway_worker("store"))).out;
    assert_contains(status, "Seccomp:\t2");
    assert_contains(status, "CapEff:\t0000000000000000");
}

Test(postgres, a_gateway_on_sqlite_loads_no_libpq) {
    const char *const programs[] = { "toolgated", "toolgate", "libexec/toolgate/toolgate-store" };
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        assert_lacks(RUN("ldd", in_build(programs[i])).out, "libpq");
    assert_contains(RUN("ldd", in_build("libexec/toolgate/toolgate-store-postgres")).out, "libpq");
}

Test(postgres, calls_fail_closed_while_it_is_away_and_no_answered_one_loses_its_record) {
    declare_held("held", "");
    start_node();
    struct reply before = call("echo", "{}");
    struct pending_call *running = held_call_begin(NULL, "held", "1");
    postgres_stop(SIGQUIT);
    EVENTUALLY(strstr(text_at(gateway_status(), "trouble"), "Connection refused"));
    cr_assert_not(is_healthy());
    struct reply refused = call("echo", "{}");
    assert_contains(assert_error(refused, "Overloaded"), "the database is away");
    assert_lacks(refused.body, "127.0.0.1");
    assert_error(call_as("tg_made_on_another_node", "echo", "{}"), "Overloaded");
    held_calls_let_go();

    postgres_start("");
    struct reply during = call_wait(running);
    assert_success(during);
    EVENTUALLY(is_healthy());
    struct reply answered[] = { before, during, call("echo", "{}") };
    for (size_t i = 0; i < COUNT_OF(answered); i++)
        cr_assert_str_eq(text_at(audit_record_of(answered[i]), "status"), "success");
    cr_assert_str_eq(text_at(audit_record_of(refused), "error_code"), "Overloaded");
    cr_assert_eq(TOOLGATE("audit", "verify").status, 0);
}

Test(postgres, a_hung_database_is_given_up_and_a_write_in_doubt_takes_effect_once) {
    declare_held("held", "");
    start_node();
    struct pending_call *pending = held_call_begin(NULL, "held", "1");
    EVENTUALLY(held_call_has_begun("1"));
    postgres_signal(SIGSTOP);
    held_calls_let_go();
    EVENTUALLY(strstr(gateway_log(), "the database has not answered"));
    EVENTUALLY(!is_healthy());
    postgres_signal(SIGCONT);
    cr_assert_str_eq(text_at(audit_record_of(call_wait(pending)), "status"), "success");
    cr_assert_eq(TOOLGATE("audit", "verify").status, 0);

    const struct {
        int id, revision;
        const char *body, *outcome;
    } puts[] = { { 901, 1, "b", "1" }, { 902, 1, "b", "0" }, { 901, 1, "b", "2" },
                 { 903, 3, "b", "0" }, { 904, 2, "", "1" },  { 905, 2, "", "0" } };
    for (size_t i = 0; i < COUNT_OF(puts); i++)
        cr_assert_str_eq(postgres_query(format("SET search_path = toolgate; "
                                               "SELECT put_row('a', %d, 'x', 'i', %d, '%s', '')",
                                               puts[i].id, puts[i].revision, puts[i].body)),
                         puts[i].outcome);
}

Test(postgres, a_failover_is_followed_to_the_host_that_takes_writes) {
    unsigned dead_port;
    scoped(fd) int dead = loopback_reserve(&dead_port);
    declare_echo("echo", "");
    postgres_start("");
    gateway_start(store_with(
        url_at(format("toolgate:" POSTGRES_PASSWORD "@127.0.0.1:%u,127.0.0.1", dead_port),
               "toolgate"),
        ""));
    postgres_query("ALTER DATABASE toolgate SET default_transaction_read_only = on");
    postgres_query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                   "WHERE application_name LIKE 'toolgate %'");
    EVENTUALLY(strstr(text_at(gateway_status(), "trouble"), "read-only"));
    assert_error(call("echo", "{}"), "Overloaded");
    postgres_query("BEGIN READ WRITE; ALTER DATABASE toolgate RESET ALL; COMMIT");
    EVENTUALLY(is_healthy());
    assert_success(call("echo", "{}"));
}

Test(postgres, a_node_that_starts_before_the_database_says_so_and_then_serves) {
    unsigned port;
    scoped(fd) int reserved = loopback_reserve(&port);
    declare_echo("echo", "");
    site_configure(format("port: %u\n%s", port, postgres_store("a")));
    gateway_launch();
    gateway.port = port;
    EVENTUALLY(HTTP(.path = "/health", .key = "").status == 503);
    assert_contains(assert_error(call_as("tg_any", "echo", "{}"), "Overloaded"),
                    "the database is away");
    assert_contains(text_at(gateway_status(), "trouble"), "Connection refused");
    postgres_start("");
    gateway_await();
    assert_success(call("echo", "{}"));
    assert_contains(TOOLGATE("audit", "export").out, "audit.gap");
    cr_assert_eq(TOOLGATE("audit", "verify").status, 0);
}

Test(postgres, rows_that_others_change_or_remove_are_heard_of_even_across_an_outage) {
    start_node();
    const char *altered = CREATE_KEY("altered", "--scopes", "*");
    const char *removed = CREATE_KEY("removed", "--scopes", "*");
    const char *unseen = CREATE_KEY("unseen", "--scopes", "*");
    postgres_query("NOTIFY toolgate_rows, 'key zz'; NOTIFY toolgate_rows, 'key 6162';"
                   "UPDATE toolgate.grants SET revision = 2 WHERE id = 'altered';"
                   "DELETE FROM toolgate.grants WHERE id = 'removed'");
    EVENTUALLY(call_as(removed, "echo", "{}").status == 401);
    cr_assert_eq(call_as(altered, "echo", "{}").status, 401);
    assert_lacks(gateway_log(), "store exited");

    postgres_query("ALTER TABLE toolgate.grants DISABLE TRIGGER announce;"
                   "DELETE FROM toolgate.grants WHERE id = 'unseen'");
    assert_success(call_as(unseen, "echo", "{}"));
    postgres_query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                   "WHERE application_name = 'toolgate a'");
    EVENTUALLY(strstr(gateway_log(), "\"the store is back") && is_healthy());
    assert_error(call_as(unseen, "echo", "{}"), "Unauthenticated");
    assert_success(call("echo", "{}"));
}

Test(postgres, a_notification_which_any_user_can_send_removes_no_row) {
    start_node();
    const char *key = CREATE_KEY("k", "--scopes", "*");
    /* Its name and a NUL; no UTF-8; no id; too long. */
    postgres_query("SELECT pg_notify('toolgate_rows', 'key ' || id) "
                   "FROM unnest(ARRAY['6b00', '6b0061', 'ff', '', repeat('6b', 257)]) AS id");
    assert_contains(TOOLGATE("key", "list").out, "agent");
    assert_success(call_as(key, "echo", "{}"));
    assert_lacks(gateway_log(), "store exited");
}

Test(postgres, a_connection_that_is_given_up_is_not_left_waiting_for_a_lock) {
    start_node();
    PGconn *maintenance = PQconnectdb(postgres_url());
    PQclear(PQexec(maintenance, "BEGIN; LOCK toolgate.nodes"));
    EVENTUALLY(strstr(gateway_log(), "calls are refused until the store is back"));
    const char *log = gateway_log();
    PQfinish(maintenance);
    assert_contains(log, "lock timeout");
    EVENTUALLY(strstr(gateway_log(), "\"the store is back") && is_healthy());
    assert_success(call("echo", "{}"));
}
