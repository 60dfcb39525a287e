/* reading.h: what every dialect needs to read a caller's request. */
#pragma once
#include "worker/shared/dialects/members.h"
#include "worker/shared/dialects/neutral.h"

#define MAX_REQUEST_PARTS 100000

struct reading {
    struct llm_request *request;
    struct error *err;
    enum llm_role role;                    /* of the message being read */
    struct llm_part *result;               /* if given, parts go into this */
    struct slice space, space_description; /* of the namespace being read */
    size_t item_count, added_tool_count;
};

/* Reads each item of the array `key`, and puts its index into the path of a refusal. */
MUST_USE bool read_items(struct reading *reading, const char *key, struct slice array,
                         bool (*read)(struct reading *reading, struct slice item));
/* The same for content, which may instead be a string. */
MUST_USE bool read_content(struct reading *reading, const char *key, struct slice content,
                           bool (*read)(struct reading *reading, struct slice item));
/* Adds the result of a call, which is the user's whatever message it came in. */
MUST_USE bool read_result(struct reading *reading, struct llm_part result, const char *key,
                          struct slice content,
                          bool (*read)(struct reading *reading, struct slice item));
struct reader_by_type {
    const char *type; /* NULL ends a table */
    bool (*read)(struct reading *reading, struct slice object);
};
MUST_USE bool read_by_type(struct reading *reading, struct slice object,
                           const struct reader_by_type *readers);
MUST_USE bool read_role(struct reading *reading, struct slice role);
/* Refuses a part that has no place in this message. Empty text is no part. */
MUST_USE bool reading_add(struct reading *reading, struct llm_part part);
void reading_add_tool(struct reading *reading, struct llm_tool tool);
/* One string, with a blank line between the two. Either may be absent. */
struct slice reading_join(struct reading *reading, struct slice first, struct slice second);
