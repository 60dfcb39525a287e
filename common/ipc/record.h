/* record.h: structs on the wire. A layout lists a struct's fields and bounds each; one reader and
 * one writer serve every message and every record inside one. Both ends are the same build. */
#pragma once
#include "common/buffer.h"

enum field_type {
    FIELD_END,
    FIELD_NUMBER, /* uint64_t, at most `limit` */
    FIELD_BYTES,  /* struct slice, of at most `limit` bytes */
    FIELD_TEXT,   /* const char *, of at most `limit` bytes; NULL is sent as "" */
};

struct field {
    enum field_type type;
    size_t offset;
    uint64_t limit;
};

#define ANY_NUMBER UINT64_MAX
/* _Generic refuses, at compile time, a member of another type. */
#define FIELD_OF(owner, member, most)                                                                \
    {                                                                                                \
        _Generic(((owner *)0)->member, uint64_t: FIELD_NUMBER, struct slice: FIELD_BYTES,          \
                 const char *: FIELD_TEXT),                                                        \
            offsetof(owner, member), (most) \
    }

/* A layout is an array of fields that ends with { 0 }. */

/* Text beyond its limit is cut at a character. Numbers and bytes must be within theirs. */
void record_write(const struct field *layout, const void *record, struct buffer *out);
/* Takes one record off `rest`; its text and bytes are borrowed from there. False if malformed. */
MUST_USE bool record_read(const struct field *layout, struct slice *rest, void *record);
size_t record_largest_size(const struct field *layout);
