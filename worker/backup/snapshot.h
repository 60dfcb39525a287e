/* snapshot.h: the SQLite database, as backup and restore need it. Paths have no link in them. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

#include <sqlite3.h>

sqlite3 *snapshot_open(const char *path, int flags, struct error *err);
void drop_connection(sqlite3 **connection);

/* Copies the database as it stood at one moment. Its writer is never held up. */
MUST_USE bool snapshot_copy_database(const char *path, sqlite3 *copy, struct error *err);
/* Whether it is sound, ours, and of a schema that this version can use. */
MUST_USE bool snapshot_check(const char *path, struct error *err);

/* Adds a line with the digest of each key that `replaced` has revoked. If the two are of one
 * gateway, that includes those of `restored` whose names a later key has taken. */
MUST_USE bool snapshot_list_revoked(const char *restored, const char *replaced, bool is_one_gateway,
                                    struct buffer *digests);
/* Puts `revoked_again` and `active_keys`. */
void snapshot_put_keys(const char *restored, const char *revoked_digests, struct buffer *json);
