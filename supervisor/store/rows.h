/* rows.h: stored rows that grant something. The store is the truth, but is not trusted: a row
 * counts only with our MAC. Each kind of row has a cache, which hears of every change. */
#pragma once
#include "common/ipc/message.h"

struct row_write;
/* `written` is false if the row had changed meanwhile. The cache is up to date either way. */
typedef void row_written(void *owner, bool written);

/* Signs and stores `row`, if the stored revision is one less; an empty body removes it.
 * Repeated until the store answers. `done` may be NULL. */
struct row_write *rows_write(const struct row *row, row_written *done, void *owner);
/* The write goes on, but `done` will not be called. Accepts NULL. */
void rows_abandon(struct row_write *write);

/* For store_link.c. */
void rows_resume(void);
void rows_on_row(const struct row *row);
MUST_USE bool rows_on_done(uint64_t id, bool written, struct error *err);
