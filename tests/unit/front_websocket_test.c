/* WebSocket frames, in any pieces and with any damage. */
#include "tests/support/random.h"
#include "worker/front/http/websocket.h"

#include <criterion/criterion.h>

enum {
    CONTINUATION = 0,
    TEXT = 1,
    CLOSE = 8,
    PING = 9,
    PONG = 10,
    FINAL = 0x80
};

/* With a seed it is a client's frame, and so masked. */
static void add_frame(struct buffer *out, unsigned first, struct slice payload, uint64_t *seed) {
    size_t length_size = payload.size < 126 ? 0 : payload.size <= UINT16_MAX ? 2 : 8;
    size_t marker = length_size == 0 ? payload.size : length_size == 2 ? 126 : 127;
    buffer_add_byte(out, (char)first);
    buffer_add_byte(out, (char)((seed ? 0x80 : 0) | marker));
    while (length_size > 0)
        buffer_add_byte(out, (char)(payload.size >> 8 * --length_size));
    char mask[4] = { 0 };
    for (size_t i = 0; seed && i < sizeof mask; i++)
        buffer_add_byte(out, mask[i] = (char)random_below(seed, 256));
    for (size_t i = 0; i < payload.size; i++)
        buffer_add_byte(out, (char)(payload.data[i] ^ mask[i % sizeof mask]));
}

struct talk {
    struct buffer sent, messages, pongs; /* each message is followed by a line end */
};

static void drop_talk(struct talk *talk) {
    drop_buffer(&talk->sent);
    drop_buffer(&talk->messages);
    drop_buffer(&talk->pongs);
}

static void add_message(struct talk *talk, uint64_t *seed) {
    static const size_t sizes[] = { 0, 0, 1, 1, 7, 50, 125, 126, 127, 4090, 4096, 65535, 65536 };
    size_t fragments = 1 + random_below(seed, 3);
    for (size_t i = 0; i < fragments; i++) {
        size_t start = talk->messages.size;
        for (size_t left = PICK(seed, sizes); left > 0; left--)
            buffer_add_byte(&talk->messages, (char)('a' + random_below(seed, 26)));
        struct slice text = slice_after(buffer_slice(&talk->messages), start);
        add_frame(&talk->sent, (i ? CONTINUATION : TEXT) | (i + 1 == fragments ? FINAL : 0), text,
                  seed);
        if (random_below(seed, 3) == 0) {
            add_frame(&talk->sent, FINAL | PING, slice_head(text, 125), seed);
            add_frame(&talk->pongs, FINAL | PONG, slice_head(text, 125), NULL);
        }
    }
    buffer_add_byte(&talk->messages, '\n');
}

/* Yields the code that it was closed with, or 0. */
static unsigned hear(struct slice rest, struct talk *heard, uint64_t *seed) {
    static const size_t sizes[] = { 1, 1, 2, 3, 9, 200, 4096, 70000 };
    scoped(framer) struct framer framer = { 0 };
    for (bool is_open = true; is_open && rest.size > 0;) {
        struct slice piece = slice_head(rest, PICK(seed, sizes));
        rest = slice_after(rest, piece.size);
        for (enum framer_news news; (news = framer_read(&framer, &piece)) && news != FRAMER_END;) {
            if (news != FRAMER_MESSAGE)
                continue;
            buffer_add(&heard->messages, buffer_slice(&framer.message));
            buffer_add_byte(&heard->messages, '\n');
            drop_buffer(&framer.message);
        }
        is_open = framer_write_control(&framer, &heard->pongs);
        cr_assert(!is_open || piece.size == 0);
    }
    return framer.close_code;
}

Test(front_websocket, messages_and_pings_arrive_whole_however_they_are_cut_and_damage_is_survived) {
    uint64_t seed = 6455;
    size_t closed = 0;
    for (int round = 0; round < 100; round++) {
        scoped(talk) struct talk talk = { 0 };
        scoped(talk) struct talk heard = { 0 };
        for (uint32_t left = 1 + random_below(&seed, 4); left > 0; left--)
            add_message(&talk, &seed);
        cr_assert_eq(hear(buffer_slice(&talk.sent), &heard, &seed), 0);
        cr_assert(slice_equal(buffer_slice(&heard.messages), buffer_slice(&talk.messages)));
        cr_assert(slice_equal(buffer_slice(&heard.pongs), buffer_slice(&talk.pongs)));

        char *start = (char *)buffer_text(&talk.sent);
        start[random_below(&seed, 4)] = (char)random_below(&seed, 256);
        closed += hear(buffer_slice(&talk.sent), &heard, &seed) != 0;
    }
    cr_assert_gt(closed, 20);
}

Test(front_websocket, each_broken_rule_closes_with_its_code) {
    const struct {
        struct slice bytes;
        unsigned code;
    } cases[] = {
        { SLICE("\x81\x00"), 1002 },                         /* no mask */
        { SLICE("\xc1\x80\0\0\0\0"), 1002 },                 /* compressed */
        { SLICE("\x83\x80\0\0\0\0"), 1002 },                 /* no such opcode */
        { SLICE("\x8b\x80\0\0\0\0"), 1002 },                 /* nor that */
        { SLICE("\x80\x80\0\0\0\0"), 1002 },                 /* continues nothing */
        { SLICE("\x01\x80\0\0\0\0\x81\x80\0\0\0\0"), 1002 }, /* interrupts a message */
        { SLICE("\x09\x80\0\0\0\0"), 1002 },                 /* a ping in fragments */
        { SLICE("\x89\xfe\0\x7e\0\0\0\0"), 1002 },           /* a long ping */
        { SLICE("\x81\xfe\0\x01\0\0\0\0x"), 1002 },          /* a padded length */
        { SLICE("\x81\xff\0\0\0\0\x01\0\0\x01\0\0\0\0x"), 1009 },
        { SLICE("\x82\x80\0\0\0\0"), 1003 },
        { SLICE("\x88\x81\0\0\0\0x"), 1002 },
        { SLICE("\x88\x82\0\0\0\0\x03\xed"), 1002 },
        { SLICE("\x88\x83\0\0\0\0\x03\xe8\xff"), 1007 },
        { SLICE("\x88\x80\0\0\0\0"), 1000 },
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scoped(talk) struct talk heard = { 0 };
        cr_assert_eq(hear(cases[i].bytes, &heard, &seed), cases[i].code, "case %zu", i);
        cr_assert_eq((uint8_t)heard.pongs.data[0], FINAL | CLOSE);
    }
}

Test(front_websocket, a_ping_waits_for_the_message_that_is_half_sent) {
    scoped(framer) struct framer framer = { 0 };
    scoped(talk) struct talk talk = { 0 };
    cr_assert_not(framer_write(&framer, SLICE("message"), 3, &talk.sent));
    framer_ping(&framer);
    cr_assert(framer_write_control(&framer, &talk.sent));
    cr_assert(framer_write(&framer, SLICE("message"), 100, &talk.sent));
    cr_assert(framer_write_control(&framer, &talk.sent));
    cr_assert(slice_equal(buffer_slice(&talk.sent), SLICE("\x81\x07message\x89\0")));
}
