/* The PostgreSQL engine: its opening, and what it hears of other nodes. */
#include "worker/store/postgres/postgres.h"

#include <stdlib.h>

#define OLDEST_SERVER 14

/* The timeouts free the name of a node that has vanished. A wait for a lock ends before our
 * patience does, or each new try would leave one more connection waiting. Every statement of ours
 * should use an index, whatever the statistics of a table that was empty a moment ago. */
static const char session_settings[] =
    "SELECT count(set_config(name, value, false)) FROM (VALUES "
    "('search_path', 'toolgate'), ('default_transaction_isolation', 'read committed'), "
    "('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')), "
    "('idle_session_timeout', '10s'), ('idle_in_transaction_session_timeout', '10s'), "
    "('tcp_keepalives_idle', '5'), ('tcp_keepalives_interval', '1'), "
    "('tcp_keepalives_count', '5'), ('tcp_user_timeout', '10000'), ('lock_timeout', '2500'), "
    "('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'), "
    "('plan_cache_mode', 'force_generic_plan')) AS settings (name, value)";

/* Nodes together try twice for each block that they fill, so the index catches up if it is behind.
 */
static bool keep_index_up(struct postgres *postgres, struct error *err) {
    bool has_made;
    for (; postgres->unsummarised >= BLOCK_RECORDS / 2; postgres->unsummarised -= BLOCK_RECORDS / 2)
        if (!postgres_make_summary(postgres, &has_made, err))
            return false;
    return true;
}

/* False if nothing has come but what we did ourselves. */
static bool take_notifications(PGconn *connection, struct buffer *rows, bool *is_of_nodes) {
    for (PGnotify *notice; (notice = PQnotifies(connection)); PQfreemem(notice)) {
        if (notice->be_pid == PQbackendPID(connection))
            continue;
        if (strcmp(notice->relname, ROWS_CHANNEL) == 0)
            buffer_format(rows, "%s\n", notice->extra);
        else
            *is_of_nodes = true;
    }
    return rows->size > 0 || *is_of_nodes;
}

static bool hear(struct database *database, const struct news *news, bool *may_be_more,
                 struct error *err) {
    struct postgres *postgres = postgres_of(database);
    PGconn *connection = postgres->session.connection;
    if (!keep_index_up(postgres, err))
        return false;
    if (!PQconsumeInput(connection))
        return session_fail(connection, "hear from the database", err);
    scoped(buffer) struct buffer rows = { 0 };
    bool is_of_nodes = false;
    *may_be_more = take_notifications(connection, &rows, &is_of_nodes);
    return (rows.size == 0 ||
            postgres_show_rows(postgres, buffer_text(&rows), news->on_row, news->context, err)) &&
           (!is_of_nodes || postgres_tell_nodes(postgres, news, err));
}

static bool beat(struct database *database, const struct news *news, struct error *err) {
    struct postgres *postgres = postgres_of(database);
    QUEUE(&postgres->session, WITHOUT_SYNC);
    QUEUE(&postgres->session, "UPDATE nodes SET seen = now() WHERE name = $1",
          AS_TEXT(database->node));
    return postgres_tell_nodes(postgres, news, err);
}

/* A writer signals its listeners before it answers, and they pass that on before they do. */
static bool catch_up(struct database *database, struct error *err) {
    return session_run(&postgres_of(database)->session, "hear from the database", NULL, err);
}

static int socket_of(struct database *database) {
    return PQsocket(postgres_of(database)->session.connection);
}

static bool is_synced_already(struct database *database UNUSED, struct error *err UNUSED) {
    return true;
}

static void hang_up(struct database *database) {
    struct postgres *postgres = postgres_of(database);
    PQfinish(postgres->session.connection);
    drop_result(&postgres->nodes);
    drop_result(&postgres->summaries);
    drop_buffer(&postgres->numbers.bytes);
    drop_buffer(&postgres->records.bytes);
    drop_buffer(&postgres->macs.bytes);
    free(postgres);
}

static const struct engine engine = {
    .each_row = postgres_each_row,
    .put_row = postgres_put_row,
    .insert = postgres_insert,
    .commit = postgres_commit,
    .sync = is_synced_already,
    .prune = postgres_prune,
    .find_end = postgres_find_end,
    .scan = postgres_scan,
    .summary = postgres_summary,
    .close = hang_up,
    .socket = socket_of,
    .hear = hear,
    .catch_up = catch_up,
    .beat = beat,
};

/* We listen before any row is read, so no change falls between the two. */
static bool set_up(struct session *session, struct error *err) {
    int version = PQserverVersion(session->connection) / 10000;
    if (version < OLDEST_SERVER)
        return fail(err, ERR_CONFIG, "the database is PostgreSQL %d; Toolgate needs %d or later",
                    version, OLDEST_SERVER);
    QUEUE(session, session_settings);
    QUEUE(session, "LISTEN " ROWS_CHANNEL);
    QUEUE(session, "LISTEN " NODES_CHANNEL);
    return session_run(session, "set up the connection", NULL, err);
}

struct database *postgres_open(const struct message_store_open *wish, const char *password,
                               struct error *err) {
    PGconn *connection = postgres_dial(wish, password, err);
    if (!connection)
        return NULL;
    struct postgres *postgres = allocate(sizeof *postgres);
    postgres->database = (struct database){ &engine, .node = wish->node };
    postgres->unsummarised = BLOCK_RECORDS / 2;
    session_begin(&postgres->session, connection);
    scoped(database) struct database *database = &postgres->database;
    return set_up(&postgres->session, err) &&
                   postgres_settle_schema(&postgres->session, wish->key_check, err) &&
                   postgres_join(postgres, wish->run, err) &&
                   database_find_last_record(database, err)
               ? take(database)
               : NULL;
}
