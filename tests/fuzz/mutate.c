#include "tests/fuzz/fuzz.h"
#include "tests/support/random.h"

// clang-format off
static const char *const odd_values[] = {
    "null", "true", "false", "0", "-1", "1.5", "1e400", "18446744073709551615", "\"\"", "[]", "{}",
    "[null]", "[7,{}]", "[[]]", "{\"\":{}}", "{\"$ref\":\"#\"}", "\"\\u0000\"", "\"\\r\\n\"",
    "\"\\\"\\\\\"", "\"\\ud83d\\ude00\"", "\"..\"", "\"{\"", "\"array\"", "\"object\"",
};
// clang-format on

static const char *value_end(const char *at, const char *end) {
    size_t depth = 0;
    for (bool is_quoted = false; at < end; at++) {
        if (is_quoted && *at == '\\' && at + 1 < end)
            at++;
        else if (*at == '"')
            is_quoted = !is_quoted;
        else if (is_quoted)
            continue;
        else if (*at == '{' || *at == '[')
            depth++;
        else if (depth == 0 && strchr(",]}\n", *at))
            break;
        else if (*at == '}' || *at == ']')
            depth--;
    }
    return at;
}

static struct slice some_bytes(struct slice text, uint64_t *seed) {
    struct slice rest = slice_after(text, random_below(seed, (uint32_t)text.size));
    return slice_head(rest, random_below(seed, 8));
}

static struct slice some_value(struct slice text, uint64_t *seed) {
    struct slice bytes = some_bytes(text, seed);
    const char *end = text.data + text.size;
    const char *colon = memchr(bytes.data, ':', (size_t)(end - bytes.data));
    if (!colon)
        return bytes;
    return (struct slice){ colon + 1, (size_t)(value_end(colon + 1, end) - colon - 1) };
}

void mutate(struct buffer *input, uint64_t *seed) {
    struct slice text = buffer_slice(input), old, new;
    char byte = (char)random_below(seed, 256);
    bool is_either = random_below(seed, 2);
    if (random_below(seed, 4) > 0) {
        old = some_value(text, seed);
        new = is_either ? some_value(text, seed) : slice_of(PICK(seed, odd_values));
    } else {
        old = some_bytes(text, seed);
        new = is_either ? some_bytes(text, seed) : (struct slice){ &byte, 1 };
    }
    struct buffer changed = { 0 };
    size_t start = (size_t)(old.data - text.data);
    buffer_add(&changed, slice_head(text, start));
    buffer_add(&changed, new);
    buffer_add(&changed, slice_after(text, start + old.size));
    drop_buffer(input);
    *input = changed;
}
