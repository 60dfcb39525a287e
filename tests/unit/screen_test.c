#include "tests/support/random.h"
#include "worker/egress/spellings.h"
#include "worker/egress/websocket.h"

#include <criterion/criterion.h>

static struct served_host served;

static void serve(const char *secret) {
    spellings_add_token(&served, &(struct egress_token){ "stand-in", .secret = secret });
}

static bool screens(struct slice frames, uint64_t *seed, struct buffer *out) {
    scoped(websocket) struct websocket socket = { 0 };
    struct screen screen = { .served = &served };
    struct error why;
    bool is_sound = true;
    for (size_t size; is_sound && frames.size > 0; frames = slice_after(frames, size))
        is_sound = websocket_read(&socket, &screen,
                                  slice_head(frames, size = 1 + random_below(seed, 9)), out, &why);
    drop_buffer(&screen.held);
    return is_sound;
}

Test(screen, a_websocket_hides_the_secret_however_its_frames_are_divided) {
    uint64_t seed = 1;
    serve("12345678");
    for (int i = 0; i < 1000; i++) {
        scoped(buffer) struct buffer out = { 0 };
        scoped(buffer) struct buffer payloads = { 0 };
        cr_assert(screens(SLICE("\x01\x05<1234\x89\x08"
                                "12345678\x80\x7e\0\x05"
                                "5678>"),
                          &seed, &out));
        for (struct slice rest = buffer_slice(&out); rest.size > 0;
             rest = slice_after(rest, 2 + (size_t)rest.data[1]))
            if (rest.data[0] != '\x89')
                buffer_add(&payloads, slice_head(slice_after(rest, 2), (size_t)rest.data[1]));
        cr_assert_str_eq(buffer_text(&payloads), "<********>");
        cr_assert_not_null(memmem(out.data, out.size, "\x89\x08********", 10));
    }
}

Test(screen, a_frame_that_could_hide_the_secret_is_refused) {
    const struct slice frames[] = { SLICE("\xc1\x01x"), SLICE("\x81\x81maskx"),
                                    SLICE("\x89\x7e\1\0") };
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        scoped(buffer) struct buffer out = { 0 };
        cr_assert(!screens(frames[i], &seed, &out));
    }
}

Test(screen, the_usual_encodings_of_a_secret_are_found) {
    static const char *const spellings[] = {
        "a/b%2B%3F%3F%3F%3E%3E", "a%252Fb%252B%253F%253F%253F%253E%253E",
        "a\\/b+??\?>>",          "YS9iKz8_Pz4-",
        "YS9iKz8%2FPz4%2B",      "YS9iKz8\\/Pz4+"
    };
    serve("a/b+??\?>>");
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        scoped(buffer) struct buffer text = { 0 };
        buffer_add_text(&text, spellings[i]);
        screen_whole(&(struct screen){ .served = &served }, &text);
        cr_assert_eq(strspn(buffer_text(&text), "*"), text.size, "%s", spellings[i]);
    }
}
