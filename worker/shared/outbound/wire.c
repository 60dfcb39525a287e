/* Moves a transfer's bytes over its line. */
#include "worker/shared/outbound/transfer.h"

#define MOST_READ_BYTES KiB(68) /* so that 64 KiB and their head take one read */
#define MOST_WRITTEN_BYTES MiB(64)

/* A request that may have to be sent again is kept until the server is heard. */
static bool may_be_repeated(const struct transfer *transfer) {
    return transfer->is_repeatable && transfer->line->was_used && transfer->head_bytes == 0;
}

static void forget_what_was_sent(struct transfer *transfer) {
    if (transfer->sent < transfer->request.size || may_be_repeated(transfer))
        return;
    drop_buffer(&transfer->request);
    transfer->sent = 0;
}

/* A failure is left for reading to find, since a server may have answered before it hung up. */
void transfer_send(struct transfer *transfer) {
    while (transfer->sent < transfer->request.size) {
        struct slice rest = slice_after(buffer_slice(&transfer->request), transfer->sent);
        transfer->exchange.has_left = true;
        ssize_t size = stream_write(&transfer->line->stream, slice_head(rest, MOST_WRITTEN_BYTES));
        if (size < 0)
            return;
        transfer->sent += (size_t)size;
    }
    forget_what_was_sent(transfer);
}

/* An owner that consumes the body as it comes is never handed more than it may hold. */
static size_t room_for_reading(const struct transfer *transfer) {
    const struct exchange *exchange = &transfer->exchange;
    if (!transfer->handlers->on_body || exchange->has_events)
        return MOST_READ_BYTES;
    return MIN(MAX(transfer->max_bytes - exchange->body.size, 1), MOST_READ_BYTES);
}

static void on_line_ended(struct transfer *transfer, bool is_orderly) {
    if (may_be_repeated(transfer)) {
        line_close(take(transfer->line));
        transfer->sent = 0;
    } else {
        transfer_hear_end(transfer, is_orderly);
    }
}

/* TLS yields a record at a time, and may hold more than it was asked for. */
bool transfer_receive(struct transfer *transfer) {
    static char bytes[MOST_READ_BYTES];
    struct stream *stream = &transfer->line->stream;
    for (size_t room = room_for_reading(transfer); room > 0;) {
        ssize_t size = stream_read(stream, bytes, room);
        if (size == STREAM_WAITS)
            return false;
        if (size <= 0) {
            on_line_ended(transfer, size == 0);
            return false;
        }
        if (transfer->head_bytes == 0)
            origin_note_session(transfer->origin, transfer->line);
        transfer_hear(transfer, (struct slice){ bytes, (size_t)size });
        if (transfer->has_head && transfer->silence.repeat + transfer->idle_seconds > 0) {
            transfer->silence.repeat = transfer->idle_seconds;
            ev_timer_again(EV_DEFAULT, &transfer->silence);
        }
        if (!stream->tls || transfer_is_over(transfer))
            return false;
        room -= (size_t)size;
    }
    return true;
}

void transfer_part_with_line(struct transfer *transfer) {
    struct line *line = take(transfer->line);
    if (line && transfer->leaves_line_clean && transfer->sent == transfer->request.size &&
        !(line->stream.tls && SSL_has_pending(line->stream.tls)))
        origin_keep_line(transfer->origin, line);
    else
        line_close(line);
}
