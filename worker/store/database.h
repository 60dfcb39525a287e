/* database.h: what the store keeps, with no word of how. Runs in the store only.
 * After any failure the one thing left to do is drop_database, which forgets what was not
 * committed. What a visitor is shown is borrowed until it returns, and fits in a message. */
#pragma once
#include "common/ipc/message.h"

struct database;

typedef void row_visitor(void *context, const struct row *row);
typedef void audit_visitor(void *context, const struct audit_entry *entry);

/* Makes the database, or brings an older one up to date. One that is newer, or not ours, is refused
 * and left as it is. */
MUST_USE struct database *database_open(const char *path, struct error *err);
void drop_database(struct database **database);

MUST_USE bool database_each_row(struct database *database, row_visitor *visit, void *context,
                                struct error *err);
/* Writes and syncs `row` if it is the next revision of the stored one, or the same again; one
 * with an empty body is removed. Otherwise `on_conflict` sees the stored one, which has revision
 * 0 if there is none. No append may be waiting for its commit. */
MUST_USE bool database_put_row(struct database *database, const struct row *row, bool *written,
                               row_visitor *on_conflict, void *context, struct error *err);

/* The newest record, without its JSON; number 0 if there is none. Borrowed until an append. */
struct audit_entry database_last_record(const struct database *database);
/* Lets the chain go on after `number`, though the records up to there have been lost. */
void database_go_on_after(struct database *database, uint64_t number);
/* Takes the next record of the chain, or a stored one again. Anything else is a failure. */
MUST_USE bool database_append(struct database *database, const struct audit_entry *entry,
                              struct error *err);
/* What was appended now outlives any process. It reaches the disk with the next row or
 * sync, or when the kernel writes it back. */
MUST_USE bool database_commit(struct database *database, struct error *err);
MUST_USE bool database_sync(struct database *database, struct error *err);
/* Removes the records up to `through`, all or none. */
MUST_USE bool database_prune(struct database *database, uint64_t through, struct error *err);
/* Shows one page, after a bounded amount of work. `next` is where to go on from, or 0. */
MUST_USE bool database_query(struct database *database, const struct message_audit_query *query,
                             audit_visitor *visit, void *context, uint64_t *next,
                             struct error *err);
