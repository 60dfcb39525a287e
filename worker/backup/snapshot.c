#include "worker/backup/snapshot.h"

#include "common/json/write.h"
#include "worker/store/sqlite/migrations.h"

#define BUSY_TIMEOUT_MS 10000

#define KEYS(schema)                                                                               \
    "(SELECT id, json_extract(facts, '$.sha256') AS digest,"                                       \
    " json_extract(facts, '$.created_ms') AS created,"                                             \
    " json_extract(facts, '$.expires_ms') AS expires,"                                             \
    " json_extract(facts, '$.revoked_ms') AS revoked"                                              \
    " FROM (SELECT id, CASE WHEN json_valid(CAST(body AS TEXT)) THEN CAST(body AS TEXT) END"       \
    " AS facts FROM " schema ".grants WHERE kind = 'key'))"

void drop_connection(sqlite3 **connection) {
    sqlite3_close(take(*connection));
}

static void drop_query(sqlite3_stmt **query) {
    sqlite3_finalize(take(*query));
}

/* NULL if it is faulty, which each later step takes as a failure. */
static sqlite3_stmt *query_of(sqlite3 *connection, const char *sql, const char *parameter) {
    sqlite3_stmt *query = NULL;
    if (connection && sqlite3_prepare_v2(connection, sql, -1, &query, NULL) == SQLITE_OK &&
        parameter)
        sqlite3_bind_text(query, 1, parameter, -1, SQLITE_STATIC);
    return query;
}

static const char *first_column(sqlite3_stmt *query) {
    return (const char *)sqlite3_column_text(query, 0) ?: "";
}

sqlite3 *snapshot_open(const char *path, int flags, struct error *err) {
    scoped(connection) sqlite3 *connection = NULL;
    if (sqlite3_open_v2(path, &connection, flags | SQLITE_OPEN_NOFOLLOW, NULL) != SQLITE_OK) {
        error_set(err, NULL, ERR_IO, "cannot open %s: %s", path, sqlite3_errmsg(connection));
        return NULL;
    }
    sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return take(connection);
}

/* One step is one reading transaction. In several, each write would have it start again. */
bool snapshot_copy_database(const char *path, sqlite3 *copy, struct error *err) {
    scoped(connection) sqlite3 *live = snapshot_open(path, SQLITE_OPEN_READONLY, err);
    if (!live)
        return false;
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", live, "main");
    int step = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
    return step == SQLITE_DONE ||
           fail(err, ERR_IO, "cannot copy %s: %s", path, sqlite3_errstr(step));
}

static bool is_sound(sqlite3 *connection, struct error *err) {
    scoped(query) sqlite3_stmt *check = query_of(connection, "PRAGMA integrity_check(1)", NULL);
    if (sqlite3_step(check) != SQLITE_ROW)
        return fail(err, ERR_IO, "%s", sqlite3_errmsg(connection));
    return strcmp(first_column(check), "ok") == 0 || fail(err, ERR_IO, "%s", first_column(check));
}

bool snapshot_check(const char *path, struct error *err) {
    scoped(connection) sqlite3 *connection = snapshot_open(path, SQLITE_OPEN_READWRITE, err);
    return (connection && is_sound(connection, err) && migrations_apply(connection, err)) ||
           fail(err, ERR_IO, "its database cannot be used: %s", err->message);
}

static bool add_each(sqlite3 *connection, const char *sql, struct buffer *lines) {
    scoped(query) sqlite3_stmt *query = query_of(connection, sql, NULL);
    int step;
    while ((step = sqlite3_step(query)) == SQLITE_ROW)
        buffer_format(lines, "%.64s\n", first_column(query));
    return step == SQLITE_DONE;
}

bool snapshot_list_revoked(const char *restored, const char *replaced, bool is_one_gateway,
                           struct buffer *digests) {
    static const char revoked[] = "SELECT digest FROM " KEYS("main") " WHERE revoked > 0";
    static const char succeeded[] =
        "SELECT earlier.digest FROM " KEYS("backup") " AS earlier JOIN " KEYS(
            "main") " AS later USING (id) WHERE later.created > earlier.created";
    struct error err;
    scoped(connection) sqlite3 *connection = snapshot_open(replaced, SQLITE_OPEN_READONLY, &err);
    scoped(query) sqlite3_stmt *attach = query_of(connection, "ATTACH ?1 AS backup", restored);
    return add_each(connection, revoked, digests) && is_one_gateway &&
           sqlite3_step(attach) == SQLITE_DONE && add_each(connection, succeeded, digests);
}

void snapshot_put_keys(const char *restored, const char *revoked_digests, struct buffer *json) {
    static const char sql[] =
        "SELECT id FROM " KEYS("main") " WHERE revoked = 0 AND (instr(?1, digest) > 0) = ?2 AND "
                                       "(expires = 0 OR expires > strftime('%s') * 1000)"
                                       " ORDER BY id";
    struct error err;
    scoped(connection) sqlite3 *connection = snapshot_open(restored, SQLITE_OPEN_READWRITE, &err);
    for (int is_revoked = 1; is_revoked >= 0; is_revoked--) {
        scoped(query) sqlite3_stmt *query = query_of(connection, sql, revoked_digests);
        sqlite3_bind_int(query, 2, is_revoked);
        put_json(json, is_revoked ? "revoked_again" : "active_keys", SLICE("["));
        while (sqlite3_step(query) == SQLITE_ROW)
            put_text(json, NULL, first_column(query));
        buffer_add_byte(json, ']');
    }
}
