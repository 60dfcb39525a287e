#include "worker/mcp/wire/oversize.h"

#include "common/buffer.h"

#include <ctype.h>
#include <stdlib.h>

#define VERSION "\"jsonrpc\":\"2.0\","

static const char *without_spaces(struct slice text, struct buffer *out) {
    for (size_t i = 0; i < text.size; i++)
        if (!isspace((unsigned char)text.data[i]))
            buffer_add_byte(out, text.data[i]);
    return buffer_text(out);
}

static bool skip(const char **text, const char *expected) {
    bool is_there = strncmp(*text, expected, strlen(expected)) == 0;
    *text += is_there ? strlen(expected) : 0;
    return is_there;
}

static uint64_t read_id(const char **text) {
    return skip(text, "\"id\":") && isdigit((unsigned char)**text)
               ? strtoull(*text, (char **)text, 10)
               : 0;
}

/* Only the outermost object's member is followed by just one closing brace. */
static uint64_t id_at_end(const char *text) {
    while ((text = strstr(text, ",\"id\":"))) {
        text++;
        uint64_t id = read_id(&text);
        if (strcmp(text, "}") == 0 || strcmp(text, ",\"jsonrpc\":\"2.0\"}") == 0)
            return id;
    }
    return 0;
}

uint64_t oversize_answer_id(struct slice beginning, struct slice ending) {
    scoped(buffer) struct buffer first = { 0 };
    scoped(buffer) struct buffer last = { 0 };
    const char *text = without_spaces(beginning, &first);
    skip(&text, "{");
    skip(&text, VERSION);
    uint64_t id = read_id(&text);
    skip(&text, ",");
    skip(&text, VERSION);
    if (!skip(&text, "\"result\":") && !skip(&text, "\"error\":"))
        return 0;
    return id ? id : id_at_end(without_spaces(ending, &last));
}
