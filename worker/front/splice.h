/* splice.h: text that we write around one borrowed piece, so that a large result is sent from
 * where it arrived. Zeroed is empty. */
#pragma once
#include "common/buffer.h"

struct splice {
    struct buffer text;
    struct slice piece;
    size_t piece_at; /* in `text` */
};

/* Places the piece after what has been written so far. */
static inline void splice_insert(struct splice *splice, struct slice piece) {
    splice->piece = piece;
    splice->piece_at = splice->text.size;
}

static inline size_t splice_size(const struct splice *splice) {
    return splice->text.size + splice->piece.size;
}

static inline void drop_splice(struct splice *splice) {
    drop_buffer(&splice->text);
    *splice = (struct splice){ 0 };
}
