/* types.h: the kinds of value that a setting can have, each with the field that it fills. */
#pragma once
#include "common/settings/table.h"

#define MAX_LIST_ITEMS 4096
#define LONGEST_WAIT_MS (24 * 3600 * 1000)

extern const struct setting_type as_text;   /* const char * */
extern const struct setting_type as_label;  /* const char *: one short line */
extern const struct setting_type as_labels; /* struct strings */
extern const struct setting_type as_word;   /* const char *: a label without spaces or commas */
extern const struct setting_type as_words;  /* struct strings */
extern const struct setting_type as_field_names; /* const char *: each followed by a line end */
extern const struct setting_type as_path;        /* const char *: expanded, absolute and normal */
extern const struct setting_type as_boolean;     /* bool */
extern const struct setting_type as_choice;      /* an enum */
extern const struct setting_type as_integer;     /* uint64_t */
extern const struct setting_type as_number;      /* double */
extern const struct setting_type as_size;        /* uint64_t: bytes */
/* uint64_t: milliseconds, from 90s, 15m, 24h or 7d. `false` is 0. */
extern const struct setting_type as_duration;

/* Fills no field, and refuses a value that asks for anything. */
extern const struct setting_type as_unavailable;
#define UNAVAILABLE(key)                                                                           \
    { .name = (key), .type = &as_unavailable }

/* Refuses a key that an operator may well expect here, with `cure` after its name. */
extern const struct setting_type as_misplaced;
#define MISPLACED(key, cure)                                                                       \
    { .name = (key), .type = &as_misplaced, .otherwise = (cure) }

/* For other types to build on. */

/* Fills a `const struct node *`, for whoever reads the value later. */
bool setting_keep_node(const struct setting_value *value, void *field);
/* Whether the value is a scalar without NUL; a fault if not. */
MUST_USE bool setting_is_text(const struct setting_value *value);
/* Parses each item of a list, or a lone scalar, passing `field` on. */
MUST_USE bool setting_parse_each(const struct setting_value *value,
                                 bool (*parse)(const struct setting_value *item, void *field),
                                 void *field);
/* Whether the value is a map; if not, a fault that shows `example`. */
MUST_USE bool setting_is_map(const struct setting_value *value, const char *example);
/* Adds a number, in the units of the row's type. */
void setting_add_amount(const struct setting *row, double amount, struct buffer *out);
