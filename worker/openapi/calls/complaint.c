#include "worker/openapi/calls/complaint.h"

#include "common/json/scan.h"

#include <ctype.h>

#define DEEPEST_MESSAGE 3

/* RFC 9457 and OAuth2 have a code or a title too, which says less. */
static const char *const message_keys[] = {
    "message",      "Message", "detail", "error_description", "error", "errors", "description",
    "errorMessage", "msg",     "title"
};

static struct slice message_in(struct slice value, unsigned depth) {
    if (span_kind(value) == SPAN_STRING && value.size > strlen("\"\""))
        return value;
    struct span_walk walk = span_walk(value);
    if (depth == DEEPEST_MESSAGE || !span_next(&walk))
        return (struct slice){ 0 };
    struct slice found = walk.in_object ? (struct slice){ 0 } : message_in(walk.value, depth + 1);
    for (size_t i = 0; !found.data && walk.in_object && i < COUNT_OF(message_keys); i++)
        found = message_in(span_member(value, message_keys[i]), depth + 1);
    return found;
}

/* Of a proxy's error page, only that is worth reading. */
static struct slice title_or_all(struct buffer *text) {
    const char *all = buffer_text(text), *start = all + strspn(all, " \t\r\n");
    const char *title = start[0] == '<' ? strcasestr(start, "<title>") : NULL;
    if (!title)
        return buffer_slice(text);
    title += strlen("<title>");
    return (struct slice){ title, strcspn(title, "<") };
}

void complaint_add_message(struct slice data, struct buffer *out) {
    scoped(buffer) struct buffer text = { 0 };
    struct slice message = message_in(data, 0);
    if (message.data)
        span_unescape(message, &text);
    message = title_or_all(&text);
    bool owes_space = false;
    for (size_t i = 0, start = out->size; i < message.size; i++) {
        bool is_space = isspace((unsigned char)message.data[i]);
        if (!is_space && owes_space && out->size > start)
            buffer_add_byte(out, ' ');
        if (!is_space)
            buffer_add_byte(out, message.data[i]);
        owes_space = is_space;
    }
}
