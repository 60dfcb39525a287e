/* tests/interop/translation.mjs has the official SDKs judge the same recordings. */
#include "common/json/scan.h"
#include "tests/support/random.h"
#include "tests/unit/dialect_support.h"

#include <ctype.h>
#include <glob.h>

typedef void stream_check(const struct dialect *provider, const char *path, const char *stream);

static const char *contents(const char *path) {
    scoped(file) FILE *file = fopen(path, "re");
    scoped(buffer) struct buffer text = { 0 };
    text.size = fread(buffer_reserve(&text, KiB(256)), 1, KiB(256), file);
    return format("%s", buffer_text(&text));
}

static size_t check_lines(const struct dialect *provider, const char *path, stream_check *check) {
    scoped(buffer) struct buffer stream = { 0 };
    size_t count = 0;
    for (struct slice rest = slice_of(contents(path)), line; slice_split(&rest, '\n', &line);) {
        struct slice type = span_member(line, "type");
        if (type.data)
            buffer_format(&stream, "event: %.*s\n", (int)type.size - 2, type.data + 1);
        buffer_format(&stream, "data: %.*s\n\n", SLICE_ARGS(line));
        if (rest.size == 0 && provider == CHAT)
            buffer_add_text(&stream, "data: [DONE]\n\n");
        if (rest.size == 0 || span_is(type, "message_stop") ||
            span_is(type, "response.completed")) {
            check(provider, path, buffer_text(&stream));
            stream.size = 0;
            count++;
        }
    }
    return count;
}

static void for_each_recording(stream_check *check) {
    glob_t found;
    cr_assert_eq(glob(format("%s/*/*.[js]s[oe]*", in_shared_data("llm-streams")), 0, NULL, &found),
                 0);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const struct dialect *provider = strstr(path, "-chat/")        ? CHAT
                                         : strstr(path, "-responses/") ? RESPONSES
                                                                       : MESSAGES;
        if (strstr(path, ".jsonl")) {
            count += check_lines(provider, path, check);
        } else {
            check(provider, path, contents(path));
            count++;
        }
    }
    globfree(&found);
    cr_assert_geq(count, 39);
}

/* A second may pass between two runs. */
static const char *timeless(const char *text) {
    for (char *at = (char *)text; (at = strstr(at, "\"created"));)
        for (at += strcspn(at, ":") + 1; isdigit((unsigned char)*at); at++)
            *at = '1';
    return text;
}

static void check_splits(const struct dialect *provider, const char *path, const char *stream) {
    static uint64_t seed = 1;
    EACH_DIALECT(caller) {
        const char *whole = timeless(relayed(plain_exchange(caller, provider, true), stream, NULL));
        for (int round = 0; round < 3; round++)
            cr_assert_str_eq(
                timeless(relayed(plain_exchange(caller, provider, true), stream, &seed)), whole,
                "%s", path);
    }
}

Test(dialect_recordings, where_a_stream_is_split_changes_nothing) {
    for_each_recording(check_splits);
}

static void check_meaning(const struct dialect *provider, const char *path, const char *stream) {
    const char *expected = gist(provider, stream);
    cr_assert_eq(strncmp(expected, "failed", 6) == 0, strstr(path, "-error.") != NULL, "%s: %s",
                 path, expected);
    EACH_DIALECT(caller) {
        const char *streamed =
            gist(caller, relayed(plain_exchange(caller, provider, true), stream, NULL));
        const char *unstreamed =
            gist(caller, relayed(plain_exchange(caller, provider, false), stream, NULL));
        /* Messages has no part for a refusal, which becomes text. */
        bool loses_refusal = caller == MESSAGES && strstr(expected, "refusal(");
        if (!loses_refusal || provider != MESSAGES)
            cr_expect_str_eq(streamed, unstreamed, "%s:\n%s\n%s", path, streamed, unstreamed);
        if (!loses_refusal)
            cr_expect_str_eq(streamed, expected, "%s:\n%s\n%s", path, streamed, expected);
    }
}

Test(dialect_recordings, each_means_the_same_in_every_api_streamed_or_not) {
    for_each_recording(check_meaning);
}

static void check_bytes(const struct dialect *provider, const char *path, const char *stream) {
    static const char *const quirky[] = { "mistral", "fallback", "phase", "-error." };
    for (size_t i = 0; i < COUNT_OF(quirky); i++)
        if (strstr(path, quirky[i]))
            return;
    const char *passed = relayed(plain_exchange(provider, provider, true), stream, NULL);
    cr_expect(strncmp(passed, stream, strlen(stream)) == 0, "%s", path);
}

Test(dialect_recordings, those_without_quirks_pass_through_byte_for_byte) {
    for_each_recording(check_bytes);
}

static void check_cuts(const struct dialect *provider, const char *path, const char *stream) {
    static uint64_t seed = 2;
    const char *last = strstr(stream, provider == CHAT       ? "\"finish_reason\":\""
                                      : provider == MESSAGES ? "\"message_stop\""
                                                             : "\"response.completed\"");
    EACH_DIALECT(caller)
        for (int round = 0; last && round < 3; round++) {
            const char *cut = format("%.*s", (int)random_below(&seed, last - stream), stream);
            const char *told = relayed(plain_exchange(caller, provider, true), cut, NULL);
            cr_assert_str_eq(gist(caller, told),
                             "failed: the provider's stream ended before its answer was complete");
            cr_assert(strstr(told, "\"error\":{") && !strstr(told, "[DONE]") &&
                          !strstr(told, "message_stop") && !strstr(told, "response.completed"),
                      "%s", path);
        }
}

Test(dialect_recordings, one_that_is_cut_off_ends_in_an_error) {
    for_each_recording(check_cuts);
}

static void check_mutations(const struct dialect *provider, const char *path, const char *stream) {
    static uint64_t seed = 3;
    for (int round = 0; round < 6; round++) {
        const char *changed = damaged(stream, &seed);
        EACH_DIALECT(caller) {
            const char *told = relayed(plain_exchange(caller, provider, true), changed, NULL);
            struct error err;
            for (struct slice rest = slice_of(told), line, json; slice_split(&rest, '\n', &line);)
                if (slice_starts_with(line, SLICE("data: {")))
                    cr_assert(span_scan(slice_after(line, 6), &json, &err), "%s: %.*s", path,
                              SLICE_ARGS(line));
        }
    }
}

Test(dialect_recordings, one_that_is_damaged_still_gives_only_valid_json) {
    for_each_recording(check_mutations);
}
