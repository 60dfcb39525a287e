#include "worker/shared/traces.h"

#include "common/json/scan.h"
#include "common/json/write.h"

#include <fnmatch.h>

#define LONGEST_LOOK 512

/* How far a trace goes on after a line of it. */
enum reach {
    NO_TRACE,
    THAT_LINE,
    WHILE_INDENTED,
    TO_CLOSING_BRACE,
    TO_THE_END
};

static const struct {
    const char *pattern;
    enum reach reach;
} signs[] = {
    { "*Traceback (most recent call last):", WHILE_INDENTED },
    { "  *File \"*\", line [0-9]*", WHILE_INDENTED },
    { "During handling of the above exception, *", THAT_LINE },
    { "The above exception was the direct cause *", THAT_LINE },
    { "[ \t]*at *[0-9)] {", TO_CLOSING_BRACE },
    { "[ \t]*at *(*)*", THAT_LINE },
    { "[ \t]*at *:[0-9]*:[0-9]*", THAT_LINE },
    { "[ \t]*... [0-9]* more", THAT_LINE },
    { "[ \t]*... [0-9]* common frames omitted", THAT_LINE },
    { "[ \t]*from *:[0-9]*:in *", THAT_LINE },
    { "Node.js v[0-9]*", THAT_LINE },
    { "(Use `node --trace-*", THAT_LINE },
    { "note: run with `RUST_BACKTRACE=*", THAT_LINE },
    { "goroutine [0-9]* \\[*]:", TO_THE_END },
    { "[Ss]tack backtrace:", TO_THE_END },
    { "Stack trace:", TO_THE_END },
};

static enum reach reach_of(struct slice line) {
    char text[LONGEST_LOOK];
    line.size -= slice_ends_with(line, SLICE("\r"));
    snprintf(text, sizeof text, "%.*s", SLICE_ARGS(slice_head(line, sizeof text)));
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (fnmatch(signs[i].pattern, text, 0) == 0)
            return signs[i].reach;
    return NO_TRACE;
}

/* `reach` is of the line before, and becomes that of this one. */
static bool is_of_trace(struct slice line, enum reach *reach) {
    if (*reach == TO_CLOSING_BRACE && slice_starts_with(line, SLICE("}")))
        *reach = THAT_LINE;
    else if (*reach <= THAT_LINE ||
             (*reach == WHILE_INDENTED && !slice_starts_with(line, SLICE(" "))))
        *reach = reach_of(line);
    return *reach != NO_TRACE;
}

struct slice traces_strip(struct slice text, struct buffer *spare) {
    enum reach reach = NO_TRACE;
    bool has_any = false;
    spare->size = 0;
    for (struct slice rest = text, line; slice_split(&rest, '\n', &line);) {
        if (is_of_trace(line, &reach)) {
            has_any = true;
            continue;
        }
        buffer_add(spare, line);
        buffer_add_byte(spare, '\n');
    }
    while (spare->size > 0 && spare->data[spare->size - 1] == '\n')
        spare->size--;
    return has_any ? buffer_slice(spare) : text;
}

static bool is_key(struct slice after) {
    while (after.size > 0 && strchr(" \t\r\n", after.data[0]))
        after = slice_after(after, 1);
    return slice_starts_with(after, SLICE(":"));
}

struct slice traces_strip_json(struct slice json, struct buffer *spare) {
    scoped(buffer) struct buffer unescaped = { 0 };
    scoped(buffer) struct buffer stripped = { 0 };
    const char *copied = json.data, *quote;
    spare->size = 0;
    for (struct slice rest = json; rest.size > 0 && (quote = memchr(rest.data, '"', rest.size));) {
        struct slice string = span_first(slice_after(rest, (size_t)(quote - rest.data)));
        rest = slice_after(rest, (size_t)(quote - rest.data) + string.size);
        struct slice text = span_characters(string, &unescaped);
        struct slice left = is_key(rest) ? text : traces_strip(text, &stripped);
        if (left.data == text.data)
            continue;
        buffer_add(spare, (struct slice){ copied, (size_t)(quote - copied) });
        json_add_string(spare, left);
        copied = quote + string.size;
    }
    if (copied == json.data)
        return json;
    buffer_add(spare, slice_after(json, (size_t)(copied - json.data)));
    return buffer_slice(spare);
}
