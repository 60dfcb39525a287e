/* columns.h: a struct as the JSON body of a row. A member that a stored body lacks reads as zero or
 * empty, so a later version may add some. */
#pragma once
#include "common/arena.h"
#include "common/buffer.h"

enum column_type {
    COLUMN_NUMBER,
    COLUMN_BOOLEAN,
    COLUMN_TEXT,
    COLUMN_STRINGS
};

struct column {
    const char *name; /* NULL ends the table */
    enum column_type type;
    size_t offset;
};

// clang-format off
#define COLUMN(owner, member)                                                                      \
    { #member,                                                                                     \
      _Generic(((owner *)0)->member, uint64_t: COLUMN_NUMBER, bool: COLUMN_BOOLEAN,                \
               const char *: COLUMN_TEXT, struct strings: COLUMN_STRINGS),                         \
      offsetof(owner, member) }
// clang-format on

void columns_write(const struct column *columns, const void *record, struct buffer *body);
/* Only for a body whose MAC shows that we wrote it. Texts go to `arena`, and are never NULL. */
void columns_read(const struct column *columns, struct slice body, void *record,
                  struct arena *arena);
