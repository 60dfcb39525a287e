/* migrations.h: the tables of the SQLite database, and how an older file gets them. */
#pragma once
#include "common/error.h"

#include <sqlite3.h>

/* Applies, in one transaction, the migrations that `connection` lacks. A database of a newer
 * version, or of another program, is refused before anything is written. */
MUST_USE bool migrations_apply(sqlite3 *connection, struct error *err);
