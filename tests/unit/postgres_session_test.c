#include "tests/support/postgres.h"
#include "worker/store/postgres/session.h"

/* Or a large row on a slow disk would be given up and sent again, for ever. */
Test(postgres_session, a_large_write_is_given_longer_and_the_next_statement_is_not) {
    static const char slow[] = "SELECT pg_sleep(0.3), length($1)";
    static char large[MiB(16)];
    struct session session;
    struct error err;
    postgres_start("");
    session_begin(&session, PQconnectdb(postgres_url()));
    session.patience_ms = 0;
    QUEUE(&session, slow, AS_BYTES(((struct slice){ large, sizeof large })));
    cr_assert(session_run(&session, "write", NULL, &err), "%s", err.message);
    QUEUE(&session, slow, AS_BYTES(SLICE("small")));
    cr_assert_not(session_run(&session, "write", NULL, &err));
    assert_contains(err.message, "has not answered");
    PQfinish(session.connection);
}
