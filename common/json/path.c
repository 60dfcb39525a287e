#include "common/json/path.h"

#include "common/json/write.h"
#include "common/text.h"

#include <ctype.h>

#define LONGEST_NAME 64

static bool is_identifier(struct slice name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            return false;
    return name.size > 0 && !isdigit((unsigned char)name.data[0]);
}

void json_path_add_name(struct buffer *path, struct slice name) {
    if (name.size <= LONGEST_NAME && is_identifier(name)) {
        buffer_format(path, ".%.*s", SLICE_ARGS(name));
        return;
    }
    buffer_add_byte(path, '[');
    json_add_string(path, utf8_head(name, LONGEST_NAME));
    buffer_add_text(path, name.size > LONGEST_NAME ? "...]" : "]");
}

void json_pointer_escape(struct buffer *token, struct slice name) {
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '~' || name.data[i] == '/')
            buffer_add_text(token, name.data[i] == '~' ? "~0" : "~1");
        else
            buffer_add_byte(token, name.data[i]);
    }
}

void json_pointer_unescape(struct buffer *name, struct slice token) {
    for (size_t i = 0; i < token.size; i++) {
        if (token.data[i] == '~' && i + 1 < token.size)
            buffer_add_byte(name, token.data[++i] == '1' ? '/' : '~');
        else
            buffer_add_byte(name, token.data[i]);
    }
}
