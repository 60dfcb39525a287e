/* transfer.h: the inside of an exchange, for this folder alone. Reading only gathers, and the owner
 * is told afterwards, so that it may end the exchange. */
#pragma once
#include "worker/shared/outbound/laying.h"

#include <llhttp.h>

struct transfer {
    struct exchange exchange;
    const struct outbound_handlers *handlers;
    struct origin *origin; /* NULL if the URL is malformed */
    size_t max_bytes;
    bool is_repeatable, wants_no_body;

    struct laying *laying; /* until there is a line */
    struct line *line;
    struct buffer request;
    size_t sent;

    llhttp_t parser;
    struct buffer head; /* as outbound_headers gives it */
    size_t head_bytes, trailer_bytes;
    char last_head_byte;
    struct unpacking *unpacking; /* NULL unless the body is packed */
    bool has_head, head_was_told, is_whole, leaves_line_clean;
    enum error_code fault_code;
    char *fault; /* or NULL */

    bool is_paused, is_abandoned, is_due;
    TAILQ_ENTRY(transfer) link; /* among those that are due */
    ev_timer deadline, silence;
    ev_tstamp idle_seconds;
    char url[];
};

static inline struct transfer *transfer_of(const struct exchange *exchange) {
    return OWNER_OF(exchange, struct transfer, exchange);
}

static inline bool transfer_is_over(const struct transfer *transfer) {
    return transfer->is_whole || transfer->fault;
}

/* request.c: fills `request`, or fails the transfer. */
void transfer_write_request(struct transfer *transfer, const struct outbound_request *request);

/* response.c */
void transfer_expect_response(struct transfer *transfer);
void transfer_hear(struct transfer *transfer, struct slice bytes);
/* The line has ended: in good order, or not. */
void transfer_hear_end(struct transfer *transfer, bool is_orderly);

/* unpacking.c: what is false has failed the transfer. */
MUST_USE bool transfer_note_coding(struct transfer *transfer);
/* Adds to the body, but stops soon after that has passed its bound. */
MUST_USE bool transfer_unpack(struct transfer *transfer, struct slice bytes);
MUST_USE bool transfer_is_unpacked(struct transfer *transfer);
void drop_unpacking(struct unpacking **unpacking);

/* wire.c: moves bytes on the transfer's line. */
void transfer_send(struct transfer *transfer);
/* True if more may be waiting that the kernel will not announce. */
bool transfer_receive(struct transfer *transfer);
/* Keeps the line for another request if it can, and otherwise closes it. */
void transfer_part_with_line(struct transfer *transfer);

/* fault.c: the first fault stands. */
PRINTF(3, 4)
void transfer_fail(struct transfer *transfer, enum error_code code, const char *format, ...);
