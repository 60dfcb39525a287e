/* sqlite.h: what the two halves of database.h on SQLite share: sqlite.c has the connection and the
 * rows, and sqlite_trail.c the audit trail. */
#pragma once
#include "worker/store/database.h"
#include "worker/store/summary.h"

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

struct database {
    sqlite3 *connection;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    uint64_t last_number;
    struct buffer last_mac;
    /* Of the newest block, which is stored once the next one begins. */
    uint64_t open_block;
    struct summary summary;
};

/* A statement that is left half read would keep its snapshot, and so hold checkpoints back. */
static inline void drop_cursor(sqlite3_stmt **cursor) {
    sqlite3_reset(*cursor);
}

bool failed_to(const struct database *database, const char *what, struct error *err);
MUST_USE bool run_statement(struct database *database, enum statement which);
void bind_text(sqlite3_stmt *statement, int parameter, struct slice text);
void bind_bytes(sqlite3_stmt *statement, int parameter, struct slice bytes);
/* Anyone who can write the file can put anything there. What does not fit a message is cut, and
 * then fails the supervisor's check of its MAC. */
struct slice column_bytes(sqlite3_stmt *cursor, int column, size_t limit);
uint64_t column_number(sqlite3_stmt *cursor, int column);

/* Finds the end of the chain, and summarises what has no summary. */
MUST_USE bool trail_open(struct database *database, struct error *err);
