#include "tests/support/postgres.h"
#include "tests/support/scene.h"
#include "tests/support/shell.h"

#include <signal.h>

#define MIGRATE() TOOLGATE("store", "migrate")

static const char *moving(const char *more) {
    return format("store: {url: '%s', key_file: $SITE/shared.key, %s}\n", postgres_url(), more);
}

static void assert_refused(const char *why) {
    struct run run = MIGRATE();
    cr_assert_eq(run.status, 1, "%s", run.out);
    assert_contains(run.err, why);
}

Test(store_migrate, moves_rows_chain_and_key_once_and_refuses_what_would_lose_any) {
    skip_on_postgres();
    declare_echo("echo", "");
    assert_refused("set store.url");
    site_configure(moving(""));
    assert_refused("has no SQLite state to move");
    gateway_start("audit: {refusals: {qps: 100000, burst: 100000}}");
    const char *kept = CREATE_KEY("kept", "--scopes", "*");
    const char *revoked = CREATE_KEY("revoked", "--scopes", "*");
    cr_assert_eq(TOOLGATE("key", "revoke", "revoked").status, 0);
    struct reply early = call_as(kept, "echo", "{}");
    for (int i = 0; i < 1100; i++) /* more than a block of the index */
        tools_listed_for(NULL);
    const char *trail = TOOLGATE("audit", "export").out;
    site_configure(moving(""));
    assert_refused("stop it first");
    cr_assert_eq(gateway_stop(), 0);
    shell_on_host("cp -a state fork");

    assert_contains(RUN(in_build("toolgated"), "--config", in_site("config/gateway.yaml")).err,
                    "run 'toolgate store migrate'");
    site_write("shared.key", format("%064d", 1));
    assert_refused("is not the key that signed this state");
    shell_on_host("rm shared.key");
    assert_refused("cannot reach the database");
    site_configure(moving("node: other"));
    assert_refused("keeps the name");
    site_configure(moving(""));
    postgres_start("");
    struct run run = TOOLGATE("store", "migrate", "--json");
    cr_assert_eq(run.status, 0, "%s", run.err);
    cr_assert_eq(json_integer_value(at(run.json, "rows")), 4);
    cr_assert_str_eq(postgres_query("SELECT count(*) FROM toolgate.audit_blocks"), "1");

    gateway_start(NULL);
    site_write("moved", TOOLGATE("audit", "export").out);
    cr_assert(!strcmp(RUN("sed", "s/,\"place\":[0-9]*//", in_site("moved")).out, trail));
    cr_assert_str_eq(text_at(audit_record_of(early), "caller"), "kept");
    assert_success(call_as(kept, "echo", "{}"));
    assert_error(call_as(revoked, "echo", "{}"), "Unauthenticated");
    cr_assert_eq(TOOLGATE("audit", "verify", "--log", in_site("gateway.log")).status, 0);
    cr_assert_eq(gateway_stop(), 0);
    const char *count = postgres_query("SELECT count(*) FROM toolgate.audit");
    EVENTUALLY(strstr(MIGRATE().out, "has this state already"));

    gateway_start("state_dir: ../fork");
    assert_success(call_as(kept, "echo", "{}"));
    cr_assert_eq(gateway_stop(), 0);
    site_configure(format("state_dir: ../fork\n%s", moving("")));
    assert_refused("which would be lost");
    cr_assert_str_eq(postgres_query("SELECT count(*) FROM toolgate.audit"), count);

    /* The server has room for a few thousand locks, so a long trail cannot take one a batch. */
    postgres_query("TRUNCATE toolgate.grants, toolgate.audit, toolgate.audit_blocks;"
                   "CREATE FUNCTION toolgate.locks() RETURNS bigint RETURN ("
                   "  SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1);"
                   "ALTER TABLE toolgate.audit ADD CHECK (toolgate.locks() = 0)");
    run = MIGRATE();
    cr_assert_eq(run.status, 0, "%s", run.err);
}
