/* websocket.h: the WebSocket protocol (RFC 6455), from bytes to messages and back. It takes text
 * messages, and no extension. Nothing else knows of wslay. */
#pragma once
#include "common/buffer.h"

enum close_code {
    CLOSE_NORMAL = 1000,
    CLOSE_GOING_AWAY = 1001,
    CLOSE_PROTOCOL_ERROR = 1002,
    CLOSE_UNSUPPORTED_DATA = 1003,
    CLOSE_NOT_UTF8 = 1007,
    CLOSE_POLICY = 1008,
    CLOSE_TOO_LARGE = 1009,
    CLOSE_TRY_LATER = 1013,
};

enum framer_news {
    FRAMER_NOTHING, /* the input is used up */
    FRAMER_PIECE,   /* of a message, or a control frame that has been dealt with */
    FRAMER_MESSAGE, /* `message` is whole, for the owner to take. It may not be UTF-8. */
    FRAMER_END,     /* the client has closed, or broken a rule: read no more */
};

/* Zeroed is ready. It must not move. */
struct framer {
    struct buffer message;
    bool is_in_message;
    enum close_code close_code; /* once this is set, no message is begun */

    struct wslay_frame_context *frames; /* only while a frame is under way in either direction */
    size_t undecoded;      /* bytes that `frames` has taken, of frames that are not yet whole */
    uint64_t frame_offset; /* in the payload that is arriving */
    struct buffer control, owed, close_reason; /* the first is arriving, and the others leaving */
    size_t message_sent;
};

/* Takes bytes off `input`. It may keep some, so call it until it yields FRAMER_NOTHING. */
enum framer_news framer_read(struct framer *framer, struct slice *input);
/* Adds up to `most` more bytes of a message, which must stay the same until this yields true. */
bool framer_write(struct framer *framer, struct slice message, size_t most, struct buffer *out);
void framer_ping(struct framer *framer);
/* The first reason stands. */
void framer_close(struct framer *framer, enum close_code code, const char *reason);
/* Between messages, adds pings, pongs and the close. False once the close has been added. */
bool framer_write_control(struct framer *framer, struct buffer *out);
void drop_framer(struct framer *framer);
