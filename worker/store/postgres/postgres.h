/* postgres.h: what the parts of the PostgreSQL engine share. */
#pragma once
#include "worker/store/engines.h"
#include "worker/store/postgres/session.h"

/* Advisory locks. The first two are classes of a two-part key; the last is added to a place. */
#define SCHEMA_LOCK "1416382324"
#define NODE_LOCK "1416382325"
#define WRITER_LOCK "6082111296763854848"

#define ROWS_CHANNEL "toolgate_rows"
#define NODES_CHANNEL "toolgate_nodes"
/* It waits for no disk. */
#define WITHOUT_SYNC "SELECT set_config('synchronous_commit', 'off', true)"

struct postgres {
    struct database database;
    struct session session;
    PGresult *nodes;                     /* as they were last told */
    struct array numbers, records, macs; /* inserted, and not yet committed */
    uint64_t unsummarised;               /* records of ours, since the last try */
    PGresult *summaries;                 /* of the blocks around the last that was wanted */
    uint64_t summaries_from;
};

static inline struct postgres *postgres_of(struct database *database) {
    return OWNER_OF(database, struct postgres, database);
}

MUST_USE PGconn *postgres_dial(const struct message_store_open *wish, const char *password,
                               struct error *err);
/* Safe while other nodes do the same. The first node's key becomes the database's. */
MUST_USE bool postgres_settle_schema(struct session *session, struct slice key_check,
                                     struct error *err);
MUST_USE bool postgres_join(struct postgres *postgres, const char *run, struct error *err);
/* Those that have come or gone since the last time. */
MUST_USE bool postgres_tell_nodes(struct postgres *postgres, const struct news *news,
                                  struct error *err);
/* `names` are as the database announces them, each with a line end. */
MUST_USE bool postgres_show_rows(struct postgres *postgres, const char *names, row_visitor *visit,
                                 void *context, struct error *err);
/* A commit without the writer's lock, for one who has the whole table locked. */
MUST_USE bool postgres_write_records(struct postgres *postgres, struct error *err);
/* Of the oldest block that is whole and has none, whichever nodes wrote it. */
MUST_USE bool postgres_make_summary(struct postgres *postgres, bool *has_made, struct error *err);

/* As struct engine has them. */
bool postgres_each_row(struct database *database, row_visitor *visit, void *context,
                       struct error *err);
bool postgres_put_row(struct database *database, const struct put *put, enum put_outcome *outcome,
                      struct error *err);
bool postgres_insert(struct database *database, const struct audit_entry *entry, struct error *err);
bool postgres_commit(struct database *database, struct error *err);
bool postgres_prune(struct database *database, uint64_t through, struct error *err);
bool postgres_find_end(struct database *database, uint64_t *through, struct error *err);
bool postgres_scan(struct database *database, const struct scan *scan, struct error *err);
const struct summary *postgres_summary(struct database *database, uint64_t block);
