#include "worker/front/http/websocket.h"

#include "common/bounds.h"
#include "common/text.h"

#include <stdlib.h>
#include <wslay/wslay.h>

#define MAX_CONTROL_BYTES 125
#define CODE_BYTES 2
#define MASK_BYTES 4

/* A context between frames belongs to nobody, so its callbacks find their bytes here. */
static struct slice *source;
static struct buffer *sink;
static wslay_frame_context_ptr spare;

static ssize_t give_input(uint8_t *room, size_t size, int flags UNUSED, void *unused UNUSED) {
    struct slice bytes = slice_head(*source, size);
    if (bytes.size == 0)
        return -1;
    memcpy(room, bytes.data, bytes.size);
    *source = slice_after(*source, bytes.size);
    return (ssize_t)bytes.size;
}

static ssize_t take_output(const uint8_t *bytes, size_t size, int flags UNUSED,
                           void *unused UNUSED) {
    buffer_add(sink, (struct slice){ (const char *)bytes, size });
    return (ssize_t)size;
}

static wslay_frame_context_ptr frames_of(struct framer *framer) {
    static const struct wslay_frame_callbacks callbacks = { take_output, give_input, NULL };
    framer->frames = framer->frames ?: take(spare);
    if (!framer->frames && wslay_frame_context_init(&framer->frames, &callbacks, NULL))
        abort();
    return framer->frames;
}

/* Its buffer would be most of what an idle connection costs. */
static void release_frames(struct framer *framer) {
    if (!framer->frames || framer->undecoded > 0 || framer->message_sent > 0)
        return;
    wslay_frame_context_free(spare);
    spare = take(framer->frames);
}

static void write_frame(struct framer *framer, enum wslay_opcode opcode, size_t whole_size,
                        struct slice part, struct buffer *out) {
    sink = out;
    wslay_frame_send(frames_of(framer),
                     &(struct wslay_frame_iocb){ .fin = true,
                                                 .opcode = opcode,
                                                 .payload_length = whole_size,
                                                 .data = (const uint8_t *)part.data,
                                                 .data_length = part.size });
}

/* It must wait for a message that is half sent, so only its opcode, size and payload are kept. */
static void owe(struct framer *framer, enum wslay_opcode opcode, struct slice payload) {
    buffer_add_byte(&framer->owed, (char)opcode);
    buffer_add_byte(&framer->owed, (char)payload.size);
    buffer_add(&framer->owed, payload);
}

void framer_ping(struct framer *framer) {
    owe(framer, WSLAY_PING, SLICE(""));
}

void framer_close(struct framer *framer, enum close_code code, const char *reason) {
    if (framer->close_code)
        return;
    framer->close_code = code;
    struct buffer *payload = &framer->close_reason;
    buffer_add_byte(payload, (char)(code >> CHAR_BIT));
    buffer_add_byte(payload, (char)code);
    buffer_add(payload, utf8_head(slice_of(reason), MAX_CONTROL_BYTES - CODE_BYTES));
}

static enum framer_news end(struct framer *framer, enum close_code code, const char *reason) {
    framer_close(framer, code, reason);
    return FRAMER_END;
}

static bool may_be_sent(unsigned code) {
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

static enum framer_news on_close(struct framer *framer, struct slice payload) {
    const uint8_t *bytes = (const uint8_t *)payload.data;
    unsigned code = payload.size < CODE_BYTES ? CLOSE_NORMAL : bytes[0] << CHAR_BIT | bytes[1];
    if (payload.size == 1 || !may_be_sent(code))
        return end(framer, CLOSE_PROTOCOL_ERROR, "that is no code to close with");
    if (!utf8_is_valid(slice_after(payload, CODE_BYTES)))
        return end(framer, CLOSE_NOT_UTF8, "the reason for closing is not UTF-8");
    return end(framer, code, "");
}

static enum framer_news on_control(struct framer *framer, uint8_t opcode) {
    scoped(buffer) struct buffer payload = framer->control;
    framer->control = (struct buffer){ 0 };
    if (opcode == WSLAY_CONNECTION_CLOSE)
        return on_close(framer, buffer_slice(&payload));
    if (opcode == WSLAY_PING)
        owe(framer, WSLAY_PONG, buffer_slice(&payload));
    return FRAMER_PIECE;
}

/* False has closed it. */
static bool admit_frame(struct framer *framer, const struct wslay_frame_iocb *frame) {
    bool is_control = frame->opcode >= WSLAY_CONNECTION_CLOSE && frame->opcode <= WSLAY_PONG;
    uint8_t expected = framer->is_in_message ? WSLAY_CONTINUATION_FRAME : WSLAY_TEXT_FRAME;
    if (!frame->mask || frame->rsv)
        end(framer, CLOSE_PROTOCOL_ERROR, "a frame must be masked, and use no extension");
    else if (frame->opcode == WSLAY_BINARY_FRAME && !framer->is_in_message)
        end(framer, CLOSE_UNSUPPORTED_DATA, "send JSON as text, not as binary messages");
    else if (!is_control && frame->opcode != expected)
        end(framer, CLOSE_PROTOCOL_ERROR, "a frame has an unknown opcode, or is out of turn");
    else if (!is_control && frame->payload_length > MAX_MESSAGE_BYTES - framer->message.size)
        end(framer, CLOSE_TOO_LARGE, "a message may be at most 16 MiB");
    return !framer->close_code;
}

/* wslay refuses a length that is not written in its shortest form. */
static size_t frame_size(uint64_t payload_size) {
    size_t length_size = payload_size <= MAX_CONTROL_BYTES ? 0 : payload_size <= UINT16_MAX ? 2 : 8;
    return 2 + length_size + MASK_BYTES + payload_size;
}

enum framer_news framer_read(struct framer *framer, struct slice *input) {
    if (input->size == 0 && framer->undecoded == 0) {
        release_frames(framer);
        return FRAMER_NOTHING;
    }
    struct wslay_frame_iocb frame;
    size_t offered = input->size;
    source = input;
    ssize_t size = wslay_frame_recv(frames_of(framer), &frame);
    source = NULL;
    framer->undecoded += offered - input->size;
    if (size == WSLAY_ERR_WANT_READ)
        return input->size > 0 ? FRAMER_PIECE : FRAMER_NOTHING;
    if (size < 0)
        return end(framer, CLOSE_PROTOCOL_ERROR, "a frame is malformed");
    if (framer->frame_offset == 0 && !admit_frame(framer, &frame))
        return FRAMER_END;

    bool is_control = wslay_is_ctrl_frame(frame.opcode);
    buffer_add(is_control ? &framer->control : &framer->message,
               (struct slice){ (const char *)frame.data, frame.data_length });
    framer->frame_offset += frame.data_length;
    if (framer->frame_offset < frame.payload_length)
        return FRAMER_PIECE;
    framer->frame_offset = 0;
    framer->undecoded -= frame_size(frame.payload_length);
    if (is_control)
        return on_control(framer, frame.opcode);
    framer->is_in_message = !frame.fin;
    return frame.fin ? FRAMER_MESSAGE : FRAMER_PIECE;
}

bool framer_write(struct framer *framer, struct slice message, size_t most, struct buffer *out) {
    struct slice part = slice_head(slice_after(message, framer->message_sent), most);
    write_frame(framer, WSLAY_TEXT_FRAME, message.size, part, out);
    framer->message_sent += part.size;
    if (framer->message_sent < message.size)
        return false;
    framer->message_sent = 0;
    return true;
}

bool framer_write_control(struct framer *framer, struct buffer *out) {
    if (framer->message_sent > 0)
        return true;
    for (struct slice rest = buffer_slice(&framer->owed); rest.size > 0;) {
        struct slice payload = slice_head(slice_after(rest, 2), (size_t)rest.data[1]);
        write_frame(framer, rest.data[0], payload.size, payload, out);
        rest = slice_after(rest, 2 + payload.size);
    }
    drop_buffer(&framer->owed);
    if (framer->close_code)
        write_frame(framer, WSLAY_CONNECTION_CLOSE, framer->close_reason.size,
                    buffer_slice(&framer->close_reason), out);
    release_frames(framer);
    return !framer->close_code;
}

void drop_framer(struct framer *framer) {
    if (framer->frames)
        wslay_frame_context_free(take(framer->frames));
    drop_buffer(&framer->message);
    drop_buffer(&framer->control);
    drop_buffer(&framer->owed);
    drop_buffer(&framer->close_reason);
}
