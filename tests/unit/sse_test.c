#include "tests/support/random.h"
#include "tests/support/raw_http.h"
#include "worker/shared/outbound/sse.h"

#define SMALL_BOUND 600

/* Each event as [type|data|last id], read in pieces of up to `most` bytes. */
static const char *events_of(struct slice stream, uint32_t most, uint64_t *seed) {
    scoped(sse_reader) struct sse_reader reader = { .max_data_bytes = SMALL_BOUND };
    scoped(buffer) struct buffer seen = { 0 };
    while (stream.size > 0) {
        struct slice piece = slice_head(stream, most ? 1 + random_below(seed, most) : stream.size);
        stream = slice_after(stream, piece.size);
        for (struct sse_event event; sse_read(&reader, &piece, &event);)
            buffer_format(&seen, "[%.*s|%.*s%s%.*s|%s]", SLICE_ARGS(event.type),
                          SLICE_ARGS(event.data), event.is_too_large ? "..." : "",
                          SLICE_ARGS(slice_head(event.ending, event.is_too_large ? SIZE_MAX : 0)),
                          buffer_text(&reader.last_id));
    }
    if (reader.has_retry)
        buffer_format(&seen, " retry %llu", (unsigned long long)reader.retry_ms);
    return format("%s", buffer_text(&seen));
}

Test(sse, every_form_of_line_is_read_as_the_standard_says_however_it_is_cut) {
    const struct {
        struct slice stream;
        const char *events;
    } cases[] = {
        { SLICE("data: a\n\ndata:b\r\rdata:  c\r\n\r\n"), "[message|a|][message|b|][message| c|]" },
        { SLICE("\xef\xbb\xbf"
                "data: a\n\n\xef\xbb\xbf"
                "data: b\n\n"),
          "[message|a|]" },
        { SLICE(": hello\n\nData: no\ndata : no\n\nevent: e\ndata: a:b\n:\ndata\ndata: c\n\n"),
          "[e|a:b\n\nc|]" },
        { SLICE("event: lost\n\ndata\n\nid: 7\ndata:\n\n"), "[message||][message||7]" },
        { SLICE("id: 1\n\nid: a\0b\ndata: x\n\nid\ndata: y\n\n"), "[message|x|1][message|y|]" },
        { SLICE("retry: 250\nretry: 1s\nretry:\nretry: -1\n"), " retry 250" },
        { SLICE("retry: 99999999999999999999999\n"), " retry 86400000" },
        { SLICE("data: whole\n\nid: 2\ndata: half\n"), "[message|whole|]" },
        { slice_of(format("%s: x\nid: %s\ndata: a\n\n", repeated('n', 5000), repeated('i', 5000))),
          "[message|a|]" },
        { slice_of(format("data: %s\n\n", repeated('a', SMALL_BOUND))),
          format("[message|%s|]", repeated('a', SMALL_BOUND)) },
        { slice_of(format("data: <%s>\n\ndata: next\n\n", repeated('a', 9000))),
          format("[message|<%s...%s>|][message|next|]", repeated('a', 255), repeated('a', 255)) },
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (uint32_t most = 0; most < 6; most++)
            cr_assert_str_eq(events_of(cases[i].stream, most, &seed), cases[i].events);
}

Test(sse, what_is_written_is_read_back_whatever_ends_its_lines) {
    static const char *const words[] = { "", " ", "a", ":", "data: b", "{\"id\":1}", "\xc3\xa9" };
    static const char *const ends[] = { "\n", "\r", "\r\n" };
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        scoped(buffer) struct buffer stream = { 0 };
        scoped(buffer) struct buffer expected = { 0 };
        for (int id = 0; id < 5; id++) {
            const char *end = PICK(&seed, ends);
            buffer_format(&stream, "id: %d%s:%s%s", id, end, PICK(&seed, words), end);
            buffer_add_text(&expected, "[message|");
            for (uint32_t lines = 1 + random_below(&seed, 3); lines > 0; lines--) {
                const char *word = PICK(&seed, words);
                buffer_format(&stream, "data: %s%s", word, end = PICK(&seed, ends));
                buffer_format(&expected, "%s%s", word, lines > 1 ? "\n" : "");
            }
            buffer_add_text(&stream, end);
            buffer_format(&expected, "|%d]", id);
        }
        cr_assert_str_eq(events_of(buffer_slice(&stream), 9, &seed), buffer_text(&expected));
    }
}

Test(sse, noise_gives_the_same_events_however_it_is_cut) {
    const char *const scraps[] = {
        "data", "id",   "event", "retry", ":",        " ",     "\n",
        "\r",   "\n\n", "7",     "\xef",  "\xbb\xbf", "data:", repeated('x', 400)
    };
    uint64_t seed = 3;
    for (int round = 0; round < 1000; round++) {
        scoped(buffer) struct buffer noise = { 0 };
        for (int i = 0; i < 40; i++)
            buffer_add_text(&noise, PICK(&seed, scraps));
        const char *whole = events_of(buffer_slice(&noise), 0, &seed);
        cr_assert_str_eq(events_of(buffer_slice(&noise), round % 2 ? 3 : 700, &seed), whole);
    }
}

/* If any of these took quadratic time, it would take hours. */
Test(sse, an_event_of_16_mib_is_read_in_small_pieces_or_many_lines) {
    scoped(sse_reader) struct sse_reader reader = { .max_data_bytes = MiB(16) };
    scoped(buffer) struct buffer lines = { 0 };
    struct sse_event event;
    cr_assert_not(sse_read(&reader, &SLICE("data: "), &event));
    bool ended_early = false;
    for (size_t size = 0; size < MiB(16); size += 16)
        ended_early |= sse_read(&reader, &SLICE("0123456789abcdef"), &event);
    cr_assert(!ended_early && sse_read(&reader, &SLICE("\n\n"), &event));
    cr_assert(event.data.size == MiB(16) && !event.is_too_large);

    for (size_t size = 0; size < MiB(16); size += 32)
        buffer_add(&lines, SLICE("data:0123456789abcdef0123456789abcde\r"));
    buffer_add_byte(&lines, '\r');
    struct slice all = buffer_slice(&lines);
    cr_assert(sse_read(&reader, &all, &event) && event.data.size == MiB(16) - 1);
}
