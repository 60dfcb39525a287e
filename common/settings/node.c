#include "common/settings/document.h"

#include "common/json/path.h"
#include "common/json/write.h"

#include <errno.h>
#include <stdlib.h>

#define DIGITS "0123456789"

/* A decimal number as YAML writes it, in pieces. */
struct decimal {
    bool negative;
    struct slice whole, fraction, exponent;
};

static struct slice take_run(const char **text, const char *characters) {
    struct slice run = { *text, strspn(*text, characters) };
    *text += run.size;
    return run;
}

static bool take_one(const char **text, const char *characters) {
    bool found = **text && strchr(characters, **text);
    *text += found;
    return found;
}

static bool read_decimal(const char *text, struct decimal *number) {
    *number = (struct decimal){ .negative = text[0] == '-' };
    take_one(&text, "+-");
    number->whole = take_run(&text, DIGITS);
    if (take_one(&text, "."))
        number->fraction = take_run(&text, DIGITS);
    number->exponent = slice_of(text);
    if (take_one(&text, "eE")) {
        take_one(&text, "+-");
        if (take_run(&text, DIGITS).size == 0)
            return false;
    }
    return *text == '\0' && number->whole.size + number->fraction.size > 0;
}

/* 0x1f or 0o17, within 64 bits. */
static bool read_prefixed(const char *text, uint64_t *value) {
    if (!take_one(&text, "0"))
        return false;
    bool hex = take_one(&text, "x");
    if (!hex && !take_one(&text, "o"))
        return false;
    struct slice digits = take_run(&text, hex ? DIGITS "abcdefABCDEF" : "01234567");
    errno = 0;
    *value = strtoull(digits.data, NULL, hex ? 16 : 8);
    return digits.size > 0 && *text == '\0' && errno == 0;
}

static bool is_one_of(struct slice text, const char *words) {
    for (struct slice rest = slice_of(words), word; slice_split(&rest, ' ', &word);)
        if (slice_equal(text, word))
            return true;
    return false;
}

enum node_kind node_kind_of_plain(struct slice text) {
    struct decimal decimal;
    uint64_t value;
    if (text.size == 0 || is_one_of(text, "~ null Null NULL"))
        return NODE_NULL;
    if (is_one_of(text, "true True TRUE false False FALSE"))
        return NODE_BOOLEAN;
    if (strlen(text.data) == text.size &&
        (read_decimal(text.data, &decimal) || read_prefixed(text.data, &value)))
        return NODE_NUMBER;
    return NODE_STRING;
}

const char *node_kind_name(const struct node *node) {
    static const char *const names[] = {
        [NODE_NULL] = "nothing", [NODE_BOOLEAN] = "true or false", [NODE_NUMBER] = "a number",
        [NODE_STRING] = "text",  [NODE_LIST] = "a list",           [NODE_MAP] = "a map",
    };
    return names[node->kind];
}

static const struct node *member_named(const struct node *map, struct slice key) {
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (slice_equal(map->keys[i]->text, key))
            return map->items[i];
    return NULL;
}

const struct node *node_member(const struct node *map, const char *key) {
    return member_named(map, slice_of(key));
}

static const struct node *follow_step(const struct node *node, struct slice step) {
    scoped(buffer) struct buffer key = { 0 };
    json_pointer_unescape(&key, step);
    if (node->kind != NODE_LIST)
        return member_named(node, buffer_slice(&key));
    char *end;
    size_t index = strtoul(buffer_text(&key), &end, 10);
    return key.size > 0 && *end == '\0' && index < node->count ? node->items[index] : NULL;
}

const struct node *node_at_pointer(const struct node *root, const char *pointer) {
    struct slice rest = slice_after(slice_of(pointer), 1), step;
    while (root && slice_split(&rest, '/', &step)) {
        const struct node *next = follow_step(root, step);
        if (!next)
            break;
        root = next;
    }
    return root;
}

static void add_number(const char *text, struct buffer *out) {
    uint64_t value;
    if (read_prefixed(text, &value)) {
        buffer_add_number(out, value);
        return;
    }
    struct decimal number;
    read_decimal(text, &number);
    while (number.whole.size > 1 && number.whole.data[0] == '0')
        number.whole = slice_after(number.whole, 1);
    buffer_add_text(out, number.negative ? "-" : "");
    buffer_add(out, number.whole.size ? number.whole : SLICE("0"));
    buffer_add_text(out, number.fraction.size ? "." : "");
    buffer_add(out, number.fraction);
    buffer_add(out, number.exponent);
}

static void add_members(const struct node *node, struct buffer *out) {
    buffer_add_byte(out, node->kind == NODE_MAP ? '{' : '[');
    for (size_t i = 0; i < node->count; i++) {
        put_key(out, NULL);
        if (node->kind == NODE_MAP) {
            json_add_string(out, node->keys[i]->text);
            buffer_add_byte(out, ':');
        }
        node_add_json(node->items[i], out);
    }
    buffer_add_byte(out, node->kind == NODE_MAP ? '}' : ']');
}

void node_add_json(const struct node *node, struct buffer *out) {
    switch (node->kind) {
    case NODE_NULL: buffer_add_text(out, "null"); break;
    case NODE_BOOLEAN:
        buffer_add_text(out, strcasecmp(node->text.data, "true") == 0 ? "true" : "false");
        break;
    case NODE_NUMBER: add_number(node->text.data, out); break;
    case NODE_STRING: json_add_string(out, node->text); break;
    case NODE_LIST:
    case NODE_MAP: add_members(node, out); break;
    }
}

bool node_fault(const struct node *node, struct faults *faults, const char *format, ...) {
    struct error err = { .code = ERR_CONFIG, .at.line = node->line };
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    snprintf(err.at.file, sizeof err.at.file, "%s", node->file);
    return faults_add(faults, &err);
}
