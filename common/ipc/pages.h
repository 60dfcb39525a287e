/* pages.h: how a result that was cut is kept whole, and paged. Part of message.h. The supervisor
 * decides what is kept, for whom and how long; the catalog worker holds the bytes, and reads the
 * arguments of the built-in tool. */
#pragma once
#include "common/bounds.h"
#include "common/slice.h"

#define CONTEXT_LOADER "context_loader"
#define CONTEXT_LOADER_PARAMETERS                                                                  \
    "{\"type\":\"object\",\"properties\":{"                                                        \
    "\"result_id\":{\"type\":\"string\",\"description\":\"As the cut result gave it.\"},"          \
    "\"offset\":{\"type\":\"integer\",\"minimum\":0,\"default\":0,"                                \
    "\"description\":\"0 at first, then the next_offset of the page before.\"}},"                  \
    "\"required\":[\"result_id\"],\"additionalProperties\":false}"
#define RESULT_ID_BYTES 24
#define MAX_LOADER_REQUEST_BYTES KiB(4)
#define LEAST_PAGE_BYTES 128
#define MAX_PAGE_BYTES KiB(256)
#define WHOLE_SEALS (F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK)

/* MSG_KEEP; and MSG_FORGET, with only the id. */
struct message_keep {
    const char *result_id;
    uint64_t page_bytes;
};

struct message_page {
    const char *result_id; /* that the arguments name; "" if there is none such */
    uint64_t error;        /* an error_code */
    const char *message;   /* the summary, or what is wrong */
    struct slice detail;
    struct slice data; /* {text, next_offset} */
};
