#include "common/json/write.h"

#include "common/text.h"

#define REPLACEMENT_CHARACTER 0xfffd

static bool is_plain(char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

static void add_escape(struct buffer *out, uint32_t code) {
    static const char letters[] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
    };
    char escape[7] = "\\u";
    size_t size = 6;
    if (code < sizeof letters && letters[code]) {
        escape[1] = letters[code];
        size = 2;
    } else {
        text_to_hex((unsigned char[]){ code >> 8, code & 0xff }, 2, escape + 2);
    }
    buffer_add(out, (struct slice){ escape, size });
}

void json_add_string(struct buffer *out, struct slice text) {
    buffer_add_byte(out, '"');
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        if (is_plain(text.data[at])) {
            at++;
            continue;
        }
        uint32_t code = REPLACEMENT_CHARACTER;
        size_t size = utf8_decode(slice_after(text, at), &code);
        if (size < 2 || text_is_disguise(code)) {
            buffer_add(out, (struct slice){ text.data + copied, at - copied });
            add_escape(out, code);
            copied = at + MAX(size, 1);
        }
        at += MAX(size, 1);
    }
    buffer_add(out, slice_after(text, copied));
    buffer_add_byte(out, '"');
}

void put_key(struct buffer *out, const char *key) {
    char last = out->size ? out->data[out->size - 1] : '{';
    if (last != '{' && last != '[')
        buffer_add_byte(out, ',');
    if (!key)
        return;
    buffer_add_byte(out, '"');
    buffer_add_text(out, key);
    buffer_add(out, SLICE("\":"));
}

void put_string(struct buffer *out, const char *key, struct slice text) {
    put_key(out, key);
    json_add_string(out, text);
}

void put_unless_empty(struct buffer *out, const char *key, struct slice text) {
    if (text.size > 0)
        put_string(out, key, text);
}

void put_text(struct buffer *out, const char *key, const char *text) {
    if (text)
        put_string(out, key, slice_of(text));
    else
        put_json(out, key, SLICE("null"));
}

void put_number(struct buffer *out, const char *key, uint64_t number) {
    put_key(out, key);
    buffer_add_number(out, number);
}

void put_bool(struct buffer *out, const char *key, bool value) {
    put_json(out, key, value ? SLICE("true") : SLICE("false"));
}

void put_json(struct buffer *out, const char *key, struct slice json) {
    put_key(out, key);
    buffer_add(out, json);
}

void put_strings(struct buffer *out, const char *key, struct strings strings) {
    put_json(out, key, SLICE("["));
    for (size_t i = 0; i < strings.count; i++)
        put_text(out, NULL, strings.items[i]);
    buffer_add_byte(out, ']');
}

void json_blank_line_ends(struct buffer *json, size_t start) {
    for (const char *ending = "\r\n"; *ending && start < json->size; ending++) {
        char *at = json->data + start, *end = json->data + json->size;
        while ((at = memchr(at, *ending, (size_t)(end - at))))
            *at = ' ';
    }
}
