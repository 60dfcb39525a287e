/* The audit trail on PostgreSQL. Places come from a sequence, so a lower one may be committed after
 * a higher. Each writer therefore first takes a lock whose key says where the sequence stood, and a
 * reader stops at the lowest such key. Nobody waits for those locks. */
#include "worker/store/postgres/postgres.h"

#define LAST_PLACE "last_value - (NOT is_called)::int"
#define MOST_RECORDS_AT_ONCE 256
#define SUMMARIES_AT_ONCE 64

bool postgres_insert(struct database *database, const struct audit_entry *entry,
                     struct error *err UNUSED) {
    struct postgres *postgres = postgres_of(database);
    array_add(&postgres->numbers, AS_NUMBER(entry->number).bytes);
    array_add(&postgres->records, entry->json);
    array_add(&postgres->macs, entry->mac);
    return true;
}

bool postgres_write_records(struct postgres *postgres, struct error *err) {
    if (postgres->numbers.count == 0)
        return true;
    QUEUE(
        &postgres->session,
        "INSERT INTO audit (node, seq, record, mac) SELECT $1, unnest($2), unnest($3), unnest($4)",
        AS_TEXT(postgres->database.node), array_as_parameter(&postgres->numbers, TYPE_BIGINT),
        array_as_parameter(&postgres->records, TYPE_BYTEA),
        array_as_parameter(&postgres->macs, TYPE_BYTEA));
    postgres->unsummarised += postgres->numbers.count;
    array_clear(&postgres->numbers);
    array_clear(&postgres->records);
    array_clear(&postgres->macs);
    return session_run(&postgres->session, "write audit records", NULL, err);
}

bool postgres_commit(struct database *database, struct error *err) {
    struct postgres *postgres = postgres_of(database);
    if (postgres->numbers.count > 0)
        QUEUE(&postgres->session,
              "SELECT pg_advisory_xact_lock_shared(" WRITER_LOCK " + " LAST_PLACE ") FROM places");
    return postgres_write_records(postgres, err);
}

bool postgres_prune(struct database *database, uint64_t through, struct error *err) {
    struct session *session = &postgres_of(database)->session;
    QUEUE(session, "DELETE FROM audit WHERE node = $1 AND seq <= $2", AS_TEXT(database->node),
          AS_NUMBER(through));
    QUEUE(session,
          "DELETE FROM audit_blocks WHERE block IN (SELECT block FROM audit_blocks "
          "WHERE block < (SELECT min(place) FROM audit) / $1 FOR UPDATE SKIP LOCKED)",
          AS_NUMBER(BLOCK_RECORDS));
    return session_run(session, "remove old audit records", NULL, err);
}

/* The subquery makes sure that the sequence is read before the locks are. */
bool postgres_find_end(struct database *database, uint64_t *through, struct error *err) {
    struct postgres *postgres = postgres_of(database);
    scoped(result) PGresult *end = NULL;
    drop_result(&postgres->summaries);
    QUEUE(&postgres->session,
          "SELECT coalesce((SELECT min(place) FROM ("
          "    SELECT (classid::bigint << 32 | objid::bigint) - " WRITER_LOCK " AS place "
          "    FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 "
          "      AND classid::bigint >> 16 = " WRITER_LOCK " >> 48 "
          "      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
          "  ) AS writers WHERE place < last), last) "
          "FROM (SELECT " LAST_PLACE " AS last FROM places OFFSET 0) AS sequence");
    if (!session_run(&postgres->session, "find the end of the audit trail", &end, err))
        return false;
    *through = MIN(result_number(end, 0, 0), INT64_MAX / 2);
    return true;
}

static void queue_scan(struct session *session, const struct scan *scan, uint64_t from,
                       uint64_t count) {
#define OF_CHAIN "SELECT seq, record, mac FROM audit WHERE node = $3 AND seq "
#define OF_ALL "SELECT place, record, mac FROM audit WHERE place "
    static const char *const statements[2][2] = {
        { OF_ALL ">= $1 ORDER BY 1 LIMIT $2", OF_ALL "BETWEEN 1 AND $1 ORDER BY 1 DESC LIMIT $2" },
        { OF_CHAIN ">= $1 ORDER BY 1 LIMIT $2",
          OF_CHAIN "BETWEEN 1 AND $1 ORDER BY 1 DESC LIMIT $2" },
    };
    QUEUE(session, statements[slice_of(scan->node).size > 0][scan->is_downwards], AS_NUMBER(from),
          AS_NUMBER(count), AS_TEXT(scan->node));
}

bool postgres_scan(struct database *database, const struct scan *scan, struct error *err) {
    struct session *session = &postgres_of(database)->session;
    uint64_t count = MIN(scan->likely, MOST_RECORDS_AT_ONCE + 1);
    for (uint64_t from = scan->from; from > 0 && from <= INT64_MAX;) {
        scoped(result) PGresult *found = NULL;
        queue_scan(session, scan, from, count);
        if (!session_run(session, "read the audit records", &found, err))
            return false;
        for (int i = 0; i < PQntuples(found); i++) {
            struct audit_entry entry = { result_number(found, i, 0),
                                         result_bytes(found, i, 1, MAX_AUDIT_RECORD_BYTES),
                                         result_bytes(found, i, 2, MAC_BYTES) };
            if (!scan->wants_more(scan->context, &entry))
                return true;
            from = scan->is_downwards ? entry.number - 1 : entry.number + 1;
        }
        if ((uint64_t)PQntuples(found) < count)
            break;
    }
    return true;
}

/* After a failure here, so does the reading of the block fail. */
const struct summary *postgres_summary(struct database *database, uint64_t block) {
    struct postgres *postgres = postgres_of(database);
    uint64_t from = block - block % SUMMARIES_AT_ONCE;
    struct error err;
    if (!postgres->summaries || postgres->summaries_from != from) {
        postgres->summaries_from = from;
        drop_result(&postgres->summaries);
        QUEUE(&postgres->session,
              "SELECT block, summary FROM audit_blocks WHERE block >= $1 AND block < $2",
              AS_NUMBER(from), AS_NUMBER(from + SUMMARIES_AT_ONCE));
        postgres->session.has_failed_to_queue |=
            !session_run(&postgres->session, "read the index", &postgres->summaries, &err);
    }
    for (int i = 0; i < PQntuples(postgres->summaries); i++) {
        struct slice bytes = result_bytes(postgres->summaries, i, 1, SIZE_MAX);
        if (result_number(postgres->summaries, i, 0) == block &&
            bytes.size == sizeof(struct summary))
            return (const struct summary *)bytes.data;
    }
    return NULL;
}

struct summarising {
    uint64_t block;
    struct summary summary;
};

static bool add_to_summary(void *context, const struct audit_entry *entry) {
    struct summarising *work = context;
    if (entry->number / BLOCK_RECORDS != work->block)
        return false;
    summary_add(&work->summary, entry->json);
    return true;
}

bool postgres_make_summary(struct postgres *postgres, bool *has_made, struct error *err) {
    struct session *session = &postgres->session;
    scoped(result) PGresult *oldest = NULL;
    uint64_t through;
    if (!postgres_find_end(&postgres->database, &through, err))
        return false;
    QUEUE(session,
          "SELECT min(place) FROM audit "
          "WHERE place >= (SELECT coalesce(max(block) + 1, 0) * $1 FROM audit_blocks)",
          AS_NUMBER(BLOCK_RECORDS));
    if (!session_run(session, "index the audit records", &oldest, err))
        return false;
    uint64_t first = result_number(oldest, 0, 0);
    struct summarising work = { .block = first / BLOCK_RECORDS };
    *has_made = first > 0 && work.block < (through + 1) / BLOCK_RECORDS;
    if (!*has_made)
        return true;
    const struct scan scan = { "", first, .likely = BLOCK_RECORDS, add_to_summary, &work };
    if (!postgres_scan(&postgres->database, &scan, err))
        return false;
    QUEUE(session, WITHOUT_SYNC);
    QUEUE(session, "INSERT INTO audit_blocks VALUES ($1, $2) ON CONFLICT DO NOTHING",
          AS_NUMBER(work.block),
          AS_BYTES(((struct slice){ (const char *)&work.summary, sizeof work.summary })));
    return session_run(session, "index the audit records", NULL, err);
}
