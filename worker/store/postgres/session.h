/* session.h: statements on one connection to PostgreSQL, in libpq's pipeline mode. Those that are
 * queued together cost one round trip, and are one transaction. No wait is without a bound. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

#include <endian.h>
#include <libpq-fe.h>

#define MOST_STATEMENTS 48

struct session {
    PGconn *connection;
    int patience_ms; /* for any sign of life; more when there is much to write */
    size_t queued_bytes;
    const char *prepared[MOST_STATEMENTS];
    bool has_failed_to_queue;
};

/* Takes over a connection that is open. */
void session_begin(struct session *session, PGconn *connection);

/* The types' numbers are fixed in PostgreSQL's catalog. */
enum {
    TYPE_BYTEA = 17,
    TYPE_BIGINT = 20,
    TYPE_TEXT = 25,
    TYPE_BYTEA_ARRAY = 1001,
    TYPE_BIGINT_ARRAY = 1016
};

struct parameter {
    Oid type;
    struct slice bytes; /* in binary form */
};
#define AS_BYTES(value) ((struct parameter){ TYPE_BYTEA, (value) })
#define AS_TEXT(value) ((struct parameter){ TYPE_TEXT, slice_of(value) })
#define AS_NUMBER(value)                                                                           \
    ((struct parameter){ TYPE_BIGINT, { (const char *)&(uint64_t){ htobe64(value) }, 8 } })

/* Zeroed, it is empty. */
struct array {
    struct buffer bytes;
    uint32_t count;
};
void array_add(struct array *array, struct slice item);
/* Not for an empty one. */
struct parameter array_as_parameter(struct array *array, Oid item_type);
void array_clear(struct array *array);

/* `sql` is a constant, and is prepared when it is first seen. Parameters end with a zeroed one. */
void session_queue(struct session *session, const char *sql, const struct parameter *parameters);
#define QUEUE(session, sql, ...)                                                                   \
    session_queue((session), (sql), (const struct parameter[]){ __VA_OPT__(__VA_ARGS__, ){ 0 } })
/* Runs what was queued. `rows`, if not NULL, gets the last result that has columns. A failure says
 * "cannot WHAT", and is ERR_CONFIG if the user lacks a right. */
MUST_USE bool session_run(struct session *session, const char *what, PGresult **rows,
                          struct error *err);
/* Always false. libpq's last message, as one line. */
bool session_fail(const PGconn *connection, const char *what, struct error *err);

static inline void drop_result(PGresult **result) {
    PQclear(take(*result));
}
/* Anyone who can write the tables can put anything there. What does not fit a message is cut, and
 * then fails the supervisor's check of its MAC. A null is empty, or 0. */
struct slice result_bytes(const PGresult *result, int row, int column, size_t limit);
uint64_t result_number(const PGresult *result, int row, int column); /* of a bigint */
