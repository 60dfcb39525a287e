#include "worker/front/splice.h"

#define SMALLEST_BORROWED_BYTES KiB(1)

void splice_insert(struct splice *splice, struct slice piece) {
    if (piece.size < SMALLEST_BORROWED_BYTES || splice->piece_count == MAX_SPLICE_PIECES) {
        buffer_add(&splice->text, piece);
        return;
    }
    splice->pieces[splice->piece_count].bytes = piece;
    splice->pieces[splice->piece_count++].at = splice->text.size;
    splice->borrowed_bytes += piece.size;
}

size_t splice_parts(const struct splice *splice, struct slice parts[static MAX_SPLICE_PARTS]) {
    struct slice text = buffer_slice(&splice->text);
    size_t count = 0, done = 0;
    for (size_t i = 0; i < splice->piece_count; i++) {
        parts[count++] = slice_after(slice_head(text, splice->pieces[i].at), done);
        parts[count++] = splice->pieces[i].bytes;
        done = splice->pieces[i].at;
    }
    parts[count++] = slice_after(text, done);
    return count;
}

void splice_copy(const struct splice *splice, struct buffer *out) {
    struct slice parts[MAX_SPLICE_PARTS];
    size_t count = splice_parts(splice, parts);
    buffer_reserve(out, splice_size(splice));
    for (size_t i = 0; i < count; i++)
        buffer_add(out, parts[i]);
}

void drop_splice(struct splice *splice) {
    drop_buffer(&splice->text);
    splice->piece_count = splice->borrowed_bytes = 0;
}
