/* What a worker sends to the supervisor. */
#include "common/ipc/message.h"

#include "tests/fuzz/fuzz.h"

static void expect_round_trip(struct frame_header header, struct slice fields) {
    scoped(buffer) struct buffer frame = { 0 };
    struct message message;
    struct error err;
    header.size = (uint32_t)fields.size;
    if (!frame_is_allowed(&header, message_rules[header.type].from, &err) ||
        !message_read(&header, fields, &message, &err))
        return;
    message_write(&message, &frame);
    EXPECT(slice_equal(slice_after(buffer_slice(&frame), sizeof header), fields),
           slice_of(message_rules[header.type].name));
}

/* The fields are tried as those of every type: whole, and as far as that type reads them. */
void fuzz_message(struct slice input) {
    for (uint32_t type = 0; type < MSG_COUNT; type++) {
        struct frame_header header = { .type = type };
        struct message message;
        struct slice rest = input;
        expect_round_trip(header, input);
        if (message_rules[type].from && record_read(message_rules[type].layout, &rest, &message))
            expect_round_trip(header, slice_head(input, input.size - rest.size));
    }
}
