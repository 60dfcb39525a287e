/* database.h, on SQLite. */
#include "worker/store/database.h"
#include "worker/store/migrations.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

/* Only another writer can make us wait: in WAL mode a reader never does. */
#define BUSY_TIMEOUT_MS 2000
/* No append is served while a page is looked for, so a page looks at no more than this. */
#define PAGE_WORK_RECORDS 512
#define PAGE_WORK_BYTES KiB(256)

/* A checkpoint syncs twice while calls wait, so there are few of them: one for each 40 MB. */
static const char settings[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = NORMAL;"
                               "PRAGMA wal_autocheckpoint = 10000;"
                               "PRAGMA journal_size_limit = 67108864;";

enum statement {
    BEGIN,
    COMMIT,
    SELECT_ROWS,
    SELECT_ROW,
    REPLACE_ROW,
    DELETE_ROW,
    INSERT_RECORD,
    SELECT_UPWARDS,
    SELECT_DOWNWARDS,
    STATEMENT_COUNT
};

#define ROWS "SELECT kind, id, revision, body, mac FROM grants "
/* The filter is a column, not a condition, so that we count the records that it passes over. */
#define MATCHES(parameter, member)                                                                 \
    "(" parameter " = '' OR iif(json_valid(record), record ->> '" member "' IS " parameter ", 0))"
// clang-format off
#define RECORDS                                                                                    \
    "SELECT seq, record, mac, "                                                                    \
    MATCHES("?3", "tool_name") " AND " MATCHES("?4", "caller") " AND " MATCHES("?5", "req_id")     \
    " FROM audit WHERE node = ?1 AND "
// clang-format on

static const char *const statement_texts[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
    [SELECT_ROWS] = ROWS "ORDER BY kind, id",
    [SELECT_ROW] = ROWS "WHERE kind = ?1 AND id = ?2",
    [REPLACE_ROW] = "REPLACE INTO grants (kind, id, revision, body, mac) VALUES (?, ?, ?, ?, ?)",
    [DELETE_ROW] = "DELETE FROM grants WHERE kind = ?1 AND id = ?2",
    [INSERT_RECORD] = "INSERT INTO audit (node, seq, record, mac) VALUES (?, ?, ?, ?)",
    [SELECT_UPWARDS] = RECORDS "seq >= ?2 ORDER BY seq",
    [SELECT_DOWNWARDS] = RECORDS "seq BETWEEN 1 AND ?2 ORDER BY seq DESC",
};

struct database {
    sqlite3 *connection;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    char *node;
    uint64_t last_number;
    struct buffer last_mac;
};

/* A statement that is left half read would keep its snapshot, and so hold checkpoints back. */
static void drop_cursor(sqlite3_stmt **cursor) {
    sqlite3_reset(*cursor);
}

static bool failed_to(const struct database *database, const char *what, struct error *err) {
    int cause = errno; /* sqlite3_system_errno does not record that of a failed COMMIT */
    int code = sqlite3_errcode(database->connection);
    bool has_cause = cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    return fail(err, ERR_IO, "cannot %s: %s%s%s", what, sqlite3_errmsg(database->connection),
                has_cause ? ": " : "", has_cause ? strerror(cause) : "");
}

static bool run(struct database *database, enum statement which) {
    scoped(cursor) sqlite3_stmt *statement = database->statements[which];
    return sqlite3_step(statement) == SQLITE_DONE;
}

static bool run_text(struct database *database, const char *sql) {
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static void bind_text(sqlite3_stmt *statement, int parameter, struct slice text) {
    sqlite3_bind_text(statement, parameter, text.data ? text.data : "", (int)text.size,
                      SQLITE_STATIC);
}

static void bind_bytes(sqlite3_stmt *statement, int parameter, struct slice bytes) {
    sqlite3_bind_blob(statement, parameter, bytes.data ? bytes.data : "", (int)bytes.size,
                      SQLITE_STATIC);
}

/* Anyone who can write the file can put anything there. What does not fit a message is cut, and
 * then fails the supervisor's check of its MAC. */
static struct slice column_bytes(sqlite3_stmt *cursor, int column, size_t limit) {
    const char *data = sqlite3_column_blob(cursor, column);
    return slice_head((struct slice){ data, (size_t)sqlite3_column_bytes(cursor, column) }, limit);
}

static uint64_t column_number(sqlite3_stmt *cursor, int column) {
    return (uint64_t)MAX(sqlite3_column_int64(cursor, column), 0);
}

static struct row row_at(sqlite3_stmt *cursor) {
    return (struct row){ .kind = (const char *)sqlite3_column_text(cursor, 0),
                         .id = (const char *)sqlite3_column_text(cursor, 1),
                         .revision = MIN(column_number(cursor, 2), MAX_STORED_REVISION),
                         .body = column_bytes(cursor, 3, MAX_ROW_BYTES),
                         .mac = column_bytes(cursor, 4, MAC_BYTES) };
}

static struct audit_entry record_at(sqlite3_stmt *cursor) {
    return (struct audit_entry){ .number = column_number(cursor, 0),
                                 .json = column_bytes(cursor, 1, MAX_AUDIT_RECORD_BYTES),
                                 .mac = column_bytes(cursor, 2, MAC_BYTES) };
}

bool database_each_row(struct database *database, row_visitor *visit, void *context,
                       struct error *err) {
    scoped(cursor) sqlite3_stmt *cursor = database->statements[SELECT_ROWS];
    int step;
    while ((step = sqlite3_step(cursor)) == SQLITE_ROW) {
        struct row row = row_at(cursor);
        visit(context, &row);
    }
    return step == SQLITE_DONE || failed_to(database, "read the keys", err);
}

static bool may_replace(const struct row *stored, const struct row *row) {
    return row->revision == stored->revision + 1 ||
           (row->body.size == 0 && stored->revision == 0) ||
           (row->revision > 0 && row->revision == stored->revision &&
            slice_equal(row->body, stored->body) && slice_equal(row->mac, stored->mac));
}

static bool compare_row(struct database *database, const struct row *row, bool *allowed,
                        row_visitor *on_conflict, void *context) {
    scoped(cursor) sqlite3_stmt *cursor = database->statements[SELECT_ROW];
    bind_text(cursor, 1, slice_of(row->kind));
    bind_text(cursor, 2, slice_of(row->id));
    int step = sqlite3_step(cursor);
    if (step != SQLITE_ROW && step != SQLITE_DONE)
        return false;
    struct row stored =
        step == SQLITE_ROW ? row_at(cursor) : (struct row){ .kind = row->kind, .id = row->id };
    *allowed = may_replace(&stored, row);
    if (!*allowed)
        on_conflict(context, &stored);
    return true;
}

static bool replace_row(struct database *database, const struct row *row) {
    sqlite3_stmt *statement = database->statements[row->body.size ? REPLACE_ROW : DELETE_ROW];
    bind_text(statement, 1, slice_of(row->kind));
    bind_text(statement, 2, slice_of(row->id));
    if (row->body.size == 0)
        return run(database, DELETE_ROW);
    sqlite3_bind_int64(statement, 3, (int64_t)row->revision);
    bind_bytes(statement, 4, row->body);
    bind_bytes(statement, 5, row->mac);
    return run(database, REPLACE_ROW);
}

bool database_put_row(struct database *database, const struct row *row, bool *written,
                      row_visitor *on_conflict, void *context, struct error *err) {
    bool done = run_text(database, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE") &&
                compare_row(database, row, written, on_conflict, context) &&
                (!*written || replace_row(database, row)) &&
                run_text(database, "COMMIT; PRAGMA synchronous = NORMAL");
    return done || failed_to(database, "write a row", err);
}

static sqlite3_stmt *select_records(struct database *database,
                                    const struct message_audit_query *query) {
    sqlite3_stmt *cursor =
        database->statements[query->newest_first ? SELECT_DOWNWARDS : SELECT_UPWARDS];
    int64_t outermost = query->newest_first ? INT64_MAX : 1;
    bind_text(cursor, 1, slice_of(database->node));
    sqlite3_bind_int64(cursor, 2, query->from ? (int64_t)query->from : outermost);
    bind_text(cursor, 3, slice_of(query->tool));
    bind_text(cursor, 4, slice_of(query->caller));
    bind_text(cursor, 5, slice_of(query->req_id));
    return cursor;
}

bool database_query(struct database *database, const struct message_audit_query *query,
                    audit_visitor *visit, void *context, uint64_t *next, struct error *err) {
    scoped(cursor) sqlite3_stmt *cursor = select_records(database, query);
    size_t shown = 0, records = 0, bytes = 0;
    int step;
    *next = 0;
    while ((step = sqlite3_step(cursor)) == SQLITE_ROW) {
        struct audit_entry entry = record_at(cursor);
        if (shown == query->limit || records == PAGE_WORK_RECORDS || bytes >= PAGE_WORK_BYTES) {
            *next = entry.number;
            return true;
        }
        records++;
        bytes += entry.json.size;
        if (sqlite3_column_int(cursor, 3)) {
            visit(context, &entry);
            shown++;
        }
    }
    return step == SQLITE_DONE || failed_to(database, "read the audit records", err);
}

static void remember_last(void *context, const struct audit_entry *entry) {
    struct database *database = context;
    database->last_number = entry->number;
    database->last_mac.size = 0;
    buffer_add(&database->last_mac, entry->mac);
}

struct audit_entry database_last_record(const struct database *database) {
    return (struct audit_entry){ .number = database->last_number,
                                 .mac = buffer_slice(&database->last_mac) };
}

static bool confirm_repeat(struct database *database, const struct audit_entry *entry,
                           struct error *err) {
    scoped(cursor) sqlite3_stmt *cursor =
        select_records(database, &(struct message_audit_query){ .from = entry->number });
    int step = sqlite3_step(cursor);
    if (step != SQLITE_ROW && step != SQLITE_DONE)
        return failed_to(database, "read an audit record", err);
    if (step == SQLITE_ROW) {
        struct audit_entry stored = record_at(cursor);
        if (stored.number == entry->number && slice_equal(stored.json, entry->json) &&
            slice_equal(stored.mac, entry->mac))
            return true;
    }
    return fail(err, ERR_IO,
                "audit record %" PRIu64 " is not the one that is stored; was the database "
                "changed or replaced while the gateway ran?",
                entry->number);
}

bool database_append(struct database *database, const struct audit_entry *entry,
                     struct error *err) {
    if (entry->number <= database->last_number)
        return confirm_repeat(database, entry, err);
    if (entry->number > database->last_number + 1)
        return fail(err, ERR_IO,
                    "audit record %" PRIu64 " cannot follow %" PRIu64 "; was the database changed "
                    "or replaced while the gateway ran?",
                    entry->number, database->last_number);

    sqlite3_stmt *statement = database->statements[INSERT_RECORD];
    bind_text(statement, 1, slice_of(database->node));
    sqlite3_bind_int64(statement, 2, (int64_t)entry->number);
    bind_text(statement, 3, entry->json);
    bind_bytes(statement, 4, entry->mac);
    bool has_begun = !sqlite3_get_autocommit(database->connection) || run(database, BEGIN);
    if (!has_begun || !run(database, INSERT_RECORD))
        return failed_to(database, "write an audit record", err);
    remember_last(database, entry);
    return true;
}

bool database_commit(struct database *database, struct error *err) {
    return sqlite3_get_autocommit(database->connection) || run(database, COMMIT) ||
           failed_to(database, "commit audit records", err);
}

/* SQLite would make the file readable by all. Its journals take their mode from this one. */
static bool make_private_file(const char *path, struct error *err) {
    scoped(fd) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 || fail(err, ERR_IO, "%m");
}

static bool connect_to(struct database *database, const char *path, struct error *err) {
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &database->connection, flags, NULL) != SQLITE_OK)
        return failed_to(database, "open it", err);
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    /* The store has no /tmp. */
    return run_text(database, "PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF") ||
           failed_to(database, "read it", err);
}

static bool prepare(struct database *database, struct error *err) {
    if (!run_text(database, settings))
        return failed_to(database, "start its journal", err);
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        if (sqlite3_prepare_v3(database->connection, statement_texts[i], -1,
                               SQLITE_PREPARE_PERSISTENT, &database->statements[i],
                               NULL) != SQLITE_OK)
            return failed_to(database, "use its tables", err);
    return true;
}

static bool find_end_of_chain(struct database *database, struct error *err) {
    const struct message_audit_query newest = { .newest_first = true, .limit = 1 };
    uint64_t next;
    if (!database_query(database, &newest, remember_last, database, &next, err))
        return false;
    return database->last_number <= INT64_MAX / 2 ||
           fail(err, ERR_IO, "its last audit record has an impossible number; restore a copy");
}

struct database *database_open(const char *path, const char *node, struct error *err) {
    scoped(database) struct database *database = allocate(sizeof *database);
    database->node = text_copy(node);
    if (make_private_file(path, err) && connect_to(database, path, err) &&
        migrations_apply(database->connection, err) && prepare(database, err) &&
        find_end_of_chain(database, err))
        return take(database);
    error_set(err, NULL, err->code, "cannot use %s: %s", path, err->message);
    return NULL;
}

void drop_database(struct database **database) {
    if (!*database)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize((*database)->statements[i]);
    sqlite3_close((*database)->connection);
    drop_buffer(&(*database)->last_mac);
    free((*database)->node);
    free(take(*database));
}
