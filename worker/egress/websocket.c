/* Frames are those of RFC 6455, 5.2. */
#include "worker/egress/websocket.h"

#define IS_FINAL 0x80
#define EXTENSIONS 0x70
#define OPCODE 0x0f
#define IS_CONTROL 0x08
#define IS_MASKED 0x80
#define LONGEST_SHORT_SIZE 125
#define SIZE_IN_2_BYTES 126
#define SIZE_IN_8_BYTES 127

static size_t width_of_size(uint8_t second_byte) {
    return second_byte == SIZE_IN_8_BYTES ? 8 : second_byte == SIZE_IN_2_BYTES ? 2 : 0;
}

static bool is_whole(const struct buffer *header) {
    return header->size >= 2 && header->size == 2 + width_of_size((uint8_t)header->data[1]);
}

static void add_frame(struct buffer *out, uint8_t first_byte, struct slice payload) {
    uint8_t second_byte = payload.size > UINT16_MAX           ? SIZE_IN_8_BYTES
                          : payload.size > LONGEST_SHORT_SIZE ? SIZE_IN_2_BYTES
                                                              : (uint8_t)payload.size;
    buffer_add_byte(out, (char)first_byte);
    buffer_add_byte(out, (char)second_byte);
    for (size_t place = width_of_size(second_byte); place-- > 0;)
        buffer_add_byte(out, (char)((uint64_t)payload.size >> 8 * place));
    buffer_add(out, payload);
}

static bool begin_frame(struct websocket *socket, struct error *why) {
    const uint8_t *header = (const uint8_t *)socket->header.data;
    socket->payload_left = socket->header.size == 2 ? header[1] : 0;
    for (size_t i = 2; i < socket->header.size; i++)
        socket->payload_left = socket->payload_left << 8 | header[i];
    if (!(header[0] & IS_CONTROL) && header[0] & OPCODE)
        socket->opcode = header[0] & OPCODE;
    return (!(header[0] & EXTENSIONS) && !(header[1] & IS_MASKED) &&
            (!(header[0] & IS_CONTROL) || socket->payload_left <= LONGEST_SHORT_SIZE)) ||
           fail(why, ERR_PERMISSION_DENIED,
                "it sent a WebSocket frame that is compressed, masked or malformed, which could "
                "hide the secret");
}

static void pass_control(struct websocket *socket, const struct screen *screen, struct slice part,
                         struct buffer *out) {
    buffer_add(&socket->control, part);
    if (socket->payload_left > 0)
        return;
    screen_whole(screen, &socket->control);
    add_frame(out, (uint8_t)socket->header.data[0], buffer_slice(&socket->control));
    socket->control.size = 0;
}

static void pass_data(struct websocket *socket, struct screen *screen, struct slice part,
                      struct buffer *out) {
    bool is_last = socket->payload_left == 0 && socket->header.data[0] & IS_FINAL;
    size_t safe = screen_body(screen, part), size = is_last ? screen->held.size : safe;
    if (size == 0 && !is_last)
        return;
    add_frame(out, socket->opcode | (is_last ? IS_FINAL : 0),
              slice_head(buffer_slice(&screen->held), size));
    buffer_consume(&screen->held, size);
    socket->opcode = 0;
}

bool websocket_read(struct websocket *socket, struct screen *screen, struct slice bytes,
                    struct buffer *out, struct error *why) {
    while (bytes.size > 0) {
        if (!is_whole(&socket->header)) {
            buffer_add(&socket->header, slice_head(bytes, 1));
            bytes = slice_after(bytes, 1);
            if (!is_whole(&socket->header))
                continue;
            if (!begin_frame(socket, why))
                return false;
        }
        struct slice part = slice_head(bytes, MIN(socket->payload_left, bytes.size));
        bytes = slice_after(bytes, part.size);
        socket->payload_left -= part.size;
        if (socket->header.data[0] & IS_CONTROL)
            pass_control(socket, screen, part, out);
        else
            pass_data(socket, screen, part, out);
        if (socket->payload_left == 0)
            socket->header.size = 0;
    }
    return true;
}

void drop_websocket(struct websocket *socket) {
    drop_buffer(&socket->header);
    drop_buffer(&socket->control);
}
