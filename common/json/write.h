/* write.h: JSON, written straight into a buffer. Commas look after themselves:
 *
 *     buffer_add_byte(out, '{');
 *     put_text(out, "name", name);
 *     put_number(out, "size", size);
 *     buffer_add_byte(out, '}');
 *
 * Keys are our own literals and are not escaped. A NULL key writes an array's next item. */
#pragma once
#include "common/buffer.h"

/* A quoted string. Bytes that are not UTF-8 become U+FFFD, and what could disguise a log line or
 * drive a terminal is escaped. */
void json_add_string(struct buffer *out, struct slice text);

void put_key(struct buffer *out, const char *key); /* the value comes next */
void put_string(struct buffer *out, const char *key, struct slice text);
void put_unless_empty(struct buffer *out, const char *key, struct slice text);
void put_text(struct buffer *out, const char *key, const char *text); /* NULL is null */
void put_number(struct buffer *out, const char *key, uint64_t number);
void put_bool(struct buffer *out, const char *key, bool value);
void put_json(struct buffer *out, const char *key, struct slice json); /* known to be valid */
void put_strings(struct buffer *out, const char *key, struct strings strings);

/* Puts the JSON from `start` on into one line: there, a line end can only be white space. */
void json_blank_line_ends(struct buffer *json, size_t start);
