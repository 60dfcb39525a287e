/* engines.h: how each kind of database is opened. Each makes its tables, or brings older ones up to
 * date. A database that is newer, or not ours, is refused and left as it is. */
#pragma once
#include "worker/store/database.h"

MUST_USE struct database *sqlite_open(const char *path, struct error *err);

void postgres_prepare(void); /* before confinement */
/* Takes the node's name, too. `password` is a file's text, or "". The working directory gets a copy
 * of the authorities. */
MUST_USE struct database *postgres_open(const struct message_store_open *wish, const char *password,
                                        struct error *err);

struct transfer {
    uint64_t rows, records;
    bool was_done_before;
};
/* Copies all of `source` into a database on PostgreSQL, whole or not at all. Refuses one that holds
 * anything but what an earlier copy of the very same state has grown into. */
MUST_USE bool postgres_take_over(struct database *target, struct database *source,
                                 struct transfer *transfer, struct error *err);
