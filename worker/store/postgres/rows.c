/* Rows on PostgreSQL, shown in the order of their last changes. schema.c has put_row. */
#include "common/text.h"
#include "worker/store/postgres/postgres.h"

static bool visit_rows(struct postgres *postgres, row_visitor *visit, void *context,
                       struct error *err) {
    scoped(result) PGresult *rows = NULL;
    if (!session_run(&postgres->session, "read the keys and other rows", &rows, err))
        return false;
    for (int i = 0; i < PQntuples(rows); i++)
        visit(context, &(struct row){ PQgetvalue(rows, i, 0), PQgetvalue(rows, i, 1),
                                      MIN(result_number(rows, i, 2), MAX_STORED_REVISION),
                                      result_bytes(rows, i, 3, MAX_ROW_BYTES),
                                      result_bytes(rows, i, 4, MAC_BYTES) });
    return true;
}

bool postgres_each_row(struct database *database, row_visitor *visit, void *context,
                       struct error *err) {
    struct postgres *postgres = postgres_of(database);
    QUEUE(&postgres->session, "SELECT kind, id, revision, body, mac FROM grants ORDER BY change");
    return visit_rows(postgres, visit, context, err);
}

/* Any user of the database may send a notification, so a name is only ever a reason to look.
 * An id with a NUL would not be found, and would then be read as the removal of a shorter one. */
bool postgres_show_rows(struct postgres *postgres, const char *names, row_visitor *visit,
                        void *context, struct error *err) {
    QUEUE(&postgres->session,
          "WITH named AS MATERIALIZED ("
          "  SELECT split_part(name, ' ', 1) AS kind, "
          "         decode(split_part(name, ' ', 2), 'hex') AS id, min(turn) AS turn "
          "  FROM unnest(string_to_array($1, E'\\n')) WITH ORDINALITY AS given (name, turn) "
          "  WHERE name ~ '^[!-~]+ (0[1-9a-f]|[1-9a-f][0-9a-f])*$' GROUP BY name) "
          "SELECT kind, id, revision, body, mac FROM named LEFT JOIN LATERAL ("
          "  SELECT revision, body, mac, change FROM grants "
          "  WHERE kind = named.kind AND id = named.id LIMIT 1) AS stored ON true "
          "WHERE length(kind) <= 32 AND length(id) <= 256 ORDER BY change, turn",
          AS_TEXT(names));
    return visit_rows(postgres, visit, context, err);
}

static bool show_conflict(struct postgres *postgres, const struct put *put, struct error *err) {
    size_t size = strlen(put->row.id);
    scoped(memory) char *hex = allocate(2 * size + 1);
    text_to_hex(put->row.id, size, hex);
    scoped(memory) char *name = text_format("%s %s\n", put->row.kind, hex);
    return postgres_show_rows(postgres, name, put->on_conflict, put->context, err);
}

bool postgres_put_row(struct database *database, const struct put *put, enum put_outcome *outcome,
                      struct error *err) {
    struct postgres *postgres = postgres_of(database);
    const struct row *row = &put->row;
    scoped(result) PGresult *result = NULL;
    QUEUE(&postgres->session, "SELECT put_row($1, $2, $3, $4, $5, $6, $7)", AS_TEXT(database->node),
          AS_NUMBER(put->id), AS_TEXT(row->kind), AS_BYTES(slice_of(row->id)),
          AS_NUMBER(row->revision), AS_BYTES(row->body), AS_BYTES(row->mac));
    if (!session_run(&postgres->session, "write a row", &result, err))
        return false;
    *outcome = (enum put_outcome)result_number(result, 0, 0);
    return *outcome != PUT_CONFLICT || show_conflict(postgres, put, err);
}
