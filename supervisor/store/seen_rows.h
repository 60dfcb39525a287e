/* seen_rows.h: which rows of a shared store the caches have been shown. The database keeps nothing
 * of a removed row, so this is how a removal is told from a row that was never there. */
#pragma once
#include "common/ipc/message.h"

/* `removal` is a row with an empty body, one revision on. */
typedef void removal_visitor(const struct row *removal);

/* Notes how a row now stands; at revision 0, or with an empty body, it is gone. True if it is
 * there, and is news. */
bool seen_rows_note(const struct row *row, removal_visitor *on_removal);
/* Whatever is not noted between these two has been removed. */
void seen_rows_doubt_all(void);
void seen_rows_sweep(removal_visitor *on_removal);
