/* splice.h: copies a scanned object or array with a few changes, and every other byte as it was.
 * A member that is neither kept nor replaced is removed; put_* adds one before splice_end. */
#pragma once
#include "worker/shared/dialects/members.h"

struct splice {
    struct buffer *out;
    struct span_walk at;
    struct slice container;
    const char *gap; /* the comma and the white space before this member */
    bool has_member;
};

struct splice splice_begin(struct buffer *out, struct slice container);
bool splice_next(struct splice *splice);
void splice_keep(struct splice *splice);
void splice_replace(struct splice *splice); /* the caller then adds the new value to `out` */
void splice_end(struct splice *splice);

/* Sets a member, adding it if need be; an absent value removes it. With no name, it does nothing.
 */
struct change {
    const char *name;
    struct slice value;
};
#define CHANGE(key, json) ((struct change){ key, json })
#define CHANGE_IF(condition, key, json) CHANGE((condition) ? (key) : NULL, json)
#define SPLICE(out, object, ...)                                                                   \
    splice_changes((out), (object), (const struct change[]){ __VA_ARGS__ },                        \
                   COUNT_OF(((const struct change[]){ __VA_ARGS__ })))
void splice_changes(struct buffer *out, struct slice object, const struct change *changes,
                    size_t count);
/* The members of `other` replace or join those of `object`, and a null removes one. */
void splice_merge(struct buffer *out, struct slice object, struct slice other);

/* Copies `object`, with each item of its array `key` written by `write`. */
typedef void item_writer(struct buffer *out, struct slice item, void *context);
void splice_items(struct buffer *out, struct slice object, const char *key, item_writer *write,
                  void *context);
