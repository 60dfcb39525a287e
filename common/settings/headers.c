/* The part of remote.h that reads a map of headers. */
#include "common/settings/remote.h"
#include "common/settings/types.h"

#include <strings.h>

#define MAX_HEADERS_BYTES KiB(32)

static bool check_header_name(const struct setting_value *headers, size_t index) {
    const struct node *const *keys = headers->node->keys;
    struct setting_value key = { headers->reading, headers->setting, keys[index] };
    struct slice name = key.node->text;
    if (!is_header_name(name))
        return setting_fault(&key, "has '%.100s', which is no header's name; write Name: value",
                             name.data);
    bool is_for_rest = headers->setting->type == &as_rest_headers;
    if (header_is_the_transports(name.data) &&
        !(is_for_rest && strcasecmp(name.data, "Accept") == 0))
        return setting_fault(&key, "cannot hold %s, which the gateway sets itself; remove it",
                             name.data);
    for (size_t i = 0; i < index; i++)
        if (strcasecmp(keys[i]->text.data, name.data) == 0)
            return setting_fault(&key, "has %s twice; keep only one", name.data);
    return true;
}

/* A credential that is written out is as secret as one that expands. */
static void note_written_secret(struct reading *reading, const char *name, const char *value) {
    static const char *const secret_words[] = { "auth",  "cookie", "key",
                                                "token", "secret", "password" };
    const char *space = strchr(value, ' ');
    bool has_scheme = space && space[1] && strcasestr(name, "authorization");
    for (size_t i = 0; value[0] && i < COUNT_OF(secret_words); i++)
        if (strcasestr(name, secret_words[i])) {
            strings_add(&reading->secrets, reading->arena, has_scheme ? space + 1 : value);
            return;
        }
}

static bool add_header(const struct setting_value *headers, size_t index, struct buffer *lines) {
    struct reading *reading = headers->reading;
    struct setting_value text = { reading, headers->setting, headers->node->items[index] };
    const char *name = headers->node->keys[index]->text.data;
    size_t secrets_before = reading->secrets.count;
    struct slice value;
    if (!check_header_name(headers, index) || !setting_is_text(&text) ||
        !reading_expand(reading, text.node, EXPAND_SECRET, &value))
        return false;
    if (has_control(value))
        return setting_fault(&text, "has a line end or another control character in %s; remove it",
                             name);
    if (reading->secrets.count == secrets_before)
        note_written_secret(reading, name, value.data);
    buffer_format(lines, "%s: %s\n", name, value.data);
    return true;
}

static bool parse_headers(const struct setting_value *value, void *field) {
    scoped(buffer) struct buffer lines = { 0 };
    if (!setting_is_map(value, "{Authorization: \"Bearer ${TOKEN}\"}"))
        return false;
    bool sound = true;
    for (size_t i = 0; i < value->node->count && lines.size <= MAX_HEADERS_BYTES; i++)
        sound &= add_header(value, i, &lines);
    if (lines.size > MAX_HEADERS_BYTES)
        return setting_fault(value, "come to more than %zu KiB; send fewer",
                             MAX_HEADERS_BYTES / KiB(1));
    *(const char **)field = arena_copy(value->reading->arena, buffer_slice(&lines));
    return sound;
}

const struct setting_type as_headers = { "map", .parse = parse_headers };
const struct setting_type as_rest_headers = { "map", .parse = parse_headers };
