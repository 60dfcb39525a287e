#include "common/argv/piece.h"

#include "common/ipc/record.h"

static const struct field piece_layout[] = {
    FIELD_OF(struct piece, kind, PIECE_KIND_COUNT - 1),
    FIELD_OF(struct piece, text, UINT32_MAX),
    FIELD_OF(struct piece, fixed, UINT32_MAX),
    { 0 },
};

void piece_add(struct buffer *template, struct piece piece) {
    record_write(piece_layout, &piece, template);
}

bool piece_next(struct slice *rest, struct piece *piece) {
    return record_read(piece_layout, rest, piece);
}

bool piece_placeholder(const struct piece *piece, struct argv_placeholder *placeholder) {
    switch (piece->kind) {
    case PIECE_ONE: *placeholder = (struct argv_placeholder){ piece->text, ARGV_ONE }; return true;
    case PIECE_ITEMS:
        *placeholder = (struct argv_placeholder){ piece->text, ARGV_ITEMS };
        return true;
    case PIECE_CONDITION:
        *placeholder = (struct argv_placeholder){ piece->text, ARGV_CONDITION };
        return true;
    default: return false;
    }
}

bool argv_next_placeholder(struct slice *rest, struct argv_placeholder *placeholder) {
    for (struct piece piece; piece_next(rest, &piece);)
        if (piece_placeholder(&piece, placeholder))
            return true;
    return false;
}
