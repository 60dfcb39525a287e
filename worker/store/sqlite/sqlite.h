/* sqlite.h: what the halves of the SQLite engine share: sqlite.c has the connection and the rows,
 * and trail.c the audit trail. */
#pragma once
#include "worker/store/engines.h"

#include <sqlite3.h>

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
    DELETE_RECORDS,
    REPLACE_SUMMARY,
    SELECT_SUMMARY,
    SELECT_UNSUMMARISED,
    DELETE_SUMMARIES,
    STATEMENT_COUNT
};

struct sqlite {
    struct database database;
    sqlite3 *connection;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    /* Of the newest block, which is stored once the next one begins. */
    uint64_t open_block;
    struct summary summary;
    struct summary looked_up;
};

static inline struct sqlite *sqlite_of(struct database *database) {
    return OWNER_OF(database, struct sqlite, database);
}

/* A statement that is left half read would keep its snapshot, and so hold checkpoints back. */
static inline void drop_cursor(sqlite3_stmt **cursor) {
    sqlite3_reset(*cursor);
}

bool failed_to(const struct sqlite *file, const char *what, struct error *err);
MUST_USE bool run_statement(struct sqlite *file, enum statement which);
void bind_text(sqlite3_stmt *statement, int parameter, struct slice text);
void bind_bytes(sqlite3_stmt *statement, int parameter, struct slice bytes);
/* Anyone who can write the file can put anything there. What does not fit a message is cut, and
 * then fails the supervisor's check of its MAC. */
struct slice column_bytes(sqlite3_stmt *cursor, int column, size_t limit);
uint64_t column_number(sqlite3_stmt *cursor, int column);

/* Finds the end of the chain, and summarises what has no summary. */
MUST_USE bool trail_open(struct sqlite *file, struct error *err);

/* As struct engine has them. */
bool sqlite_insert(struct database *database, const struct audit_entry *entry, struct error *err);
bool sqlite_commit(struct database *database, struct error *err);
bool sqlite_sync(struct database *database, struct error *err);
bool sqlite_prune(struct database *database, uint64_t through, struct error *err);
bool sqlite_find_end(struct database *database, uint64_t *through, struct error *err);
bool sqlite_scan(struct database *database, const struct scan *scan, struct error *err);
const struct summary *sqlite_summary(struct database *database, uint64_t block);
