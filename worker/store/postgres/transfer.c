/* postgres_take_over: a SQLite state, copied in one transaction. */
#include "worker/store/postgres/postgres.h"

#include <sha2.h>

#define BATCH_BYTES MiB(1)
#define PATIENCE_MS 120000

struct copying {
    struct postgres *target;
    struct transfer *transfer;
    struct error *err;
    bool has_failed;
};

static void add_mac(void *digest, const struct row *row) {
    SHA256Update(digest, (const uint8_t *)row->mac.data, row->mac.size);
}

/* Each MAC covers its row, and the last record's the whole chain. */
static bool fingerprint_of(struct database *source, uint8_t fingerprint[SHA256_DIGEST_LENGTH],
                           struct error *err) {
    SHA2_CTX digest;
    SHA256Init(&digest);
    add_mac(&digest, &(struct row){ .mac = database_last_record(source).mac });
    bool is_read = source->engine->each_row(source, add_mac, &digest, err);
    SHA256Final(fingerprint, &digest);
    return is_read;
}

static void copy_row(void *context, const struct row *row) {
    struct copying *copying = context;
    struct session *session = &copying->target->session;
    if (copying->has_failed)
        return;
    QUEUE(session, "INSERT INTO grants VALUES ($1, $2, $3, $4, $5)", AS_TEXT(row->kind),
          AS_BYTES(slice_of(row->id)), AS_NUMBER(row->revision), AS_BYTES(row->body),
          AS_BYTES(row->mac));
    copying->has_failed = !session_run(session, "copy a row", NULL, copying->err);
    copying->transfer->rows++;
}

static bool copy_record(void *context, const struct audit_entry *entry) {
    struct copying *copying = context;
    struct database *target = &copying->target->database;
    copying->has_failed = !postgres_insert(target, entry, copying->err) ||
                          (copying->target->records.bytes.size >= BATCH_BYTES &&
                           !postgres_write_records(copying->target, copying->err));
    copying->transfer->records++;
    return !copying->has_failed;
}

static bool copy_all(struct copying *copying, struct database *source) {
    const struct scan all = { source->node, 1, .wants_more = copy_record, copying };
    return source->engine->each_row(source, copy_row, copying, copying->err) &&
           !copying->has_failed && source->engine->scan(source, &all, copying->err) &&
           !copying->has_failed && postgres_write_records(copying->target, copying->err);
}

static bool index_all(struct postgres *postgres, struct error *err) {
    for (bool has_made = true; has_made;)
        if (!postgres_make_summary(postgres, &has_made, err))
            return false;
    return true;
}

static bool look_at_target(struct session *session, struct slice fingerprint, bool *has_it,
                           struct error *err) {
    scoped(result) PGresult *found = NULL;
    QUEUE(session, "SELECT taken_from, (EXISTS (SELECT FROM grants) OR "
                   "EXISTS (SELECT FROM audit))::int::bigint FROM cluster");
    if (!session_run(session, "look at the database", &found, err))
        return false;
    bool is_empty = result_number(found, 0, 1) == 0;
    *has_it = !is_empty && slice_equal(result_bytes(found, 0, 0, SIZE_MAX), fingerprint);
    return is_empty || *has_it ||
           fail(err, ERR_CONFIG,
                "the database already holds other keys or audit records, which would be lost; "
                "migrate into an empty one, before any node is started on it");
}

bool postgres_take_over(struct database *target, struct database *source, struct transfer *transfer,
                        struct error *err) {
    struct copying copying = { postgres_of(target), transfer, err, false };
    struct session *session = &copying.target->session;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    struct slice fingerprint = { (const char *)digest, sizeof digest };
    *transfer = (struct transfer){ 0 };
    session->patience_ms = PATIENCE_MS;
    if (!fingerprint_of(source, digest, err) ||
        !look_at_target(session, fingerprint, &transfer->was_done_before, err))
        return false;
    if (transfer->was_done_before)
        return index_all(copying.target, err);

    /* The first look spared the nodes of a database in use this lock. */
    QUEUE(session, "BEGIN");
    QUEUE(session, "LOCK grants, audit IN EXCLUSIVE MODE");
    if (!look_at_target(session, SLICE("none"), &transfer->was_done_before, err) ||
        !copy_all(&copying, source))
        return false;
    QUEUE(session, "UPDATE cluster SET taken_from = $1", AS_BYTES(fingerprint));
    QUEUE(session, "COMMIT");
    return session_run(session, "commit the copy", NULL, err) && index_all(copying.target, err);
}
