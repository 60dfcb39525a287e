/* splice.h: text that we write around a few borrowed pieces, so that a large result is sent from
 * where it arrived. Zeroed is empty. */
#pragma once
#include "common/buffer.h"

#define MAX_SPLICE_PIECES 3
#define MAX_SPLICE_PARTS (2 * MAX_SPLICE_PIECES + 1)

struct splice {
    struct buffer text;
    struct {
        struct slice bytes;
        size_t at; /* in `text` */
    } pieces[MAX_SPLICE_PIECES];
    size_t piece_count, borrowed_bytes;
};

/* Places the piece after what has been written so far. It may be borrowed, or copied. */
void splice_insert(struct splice *splice, struct slice piece);
/* Fills `parts` with the whole in order, and returns how many there are. */
size_t splice_parts(const struct splice *splice, struct slice parts[static MAX_SPLICE_PARTS]);
void splice_copy(const struct splice *splice, struct buffer *out);
void drop_splice(struct splice *splice);

static inline size_t splice_size(const struct splice *splice) {
    return splice->text.size + splice->borrowed_bytes;
}
