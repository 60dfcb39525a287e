/* search.h: tool search and lint. Part of message.h. The supervisor says which tools a caller may
 * see, and writes the listings of those that are found; the catalog worker reads the definitions
 * and the query, and names tools only by their places in the registry. */
#pragma once
#include "common/bounds.h"
#include "common/slice.h"

#define SEARCH_TOOLS "search_tools"
#define SEARCH_PARAMETERS                                                                          \
    "{\"type\":\"object\",\"properties\":{"                                                        \
    "\"query\":{\"type\":\"string\",\"minLength\":1,"                                              \
    "\"description\":\"What is to be done, in a few words; or a tool's name.\"},"                  \
    "\"limit\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":100,\"default\":10},"               \
    "\"tags\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},\"maxItems\":64,"                \
    "\"description\":\"Only tools that have all of these tags.\"}},"                               \
    "\"required\":[\"query\"],\"additionalProperties\":false}"
#define MAX_FOUND_TOOLS 100
#define MAX_SEARCH_REQUEST_BYTES KiB(64)
#define MAX_SEARCHED_TOOLS MiB(4)
#define MAX_FINDINGS_BYTES MiB(16)

struct message_index {
    const char *model;   /* the alias to ask for embeddings, or "" */
    const char *backend; /* its first: "provider/model" */
    uint64_t wait_ms;
};

/* MSG_SEARCH; and MSG_LINT, without arguments. */
struct message_search {
    struct slice visible;   /* for each tool of the last MSG_INDEX, a byte: 1 or 0 */
    struct slice arguments; /* the caller's, unchecked */
    uint64_t may_embed;     /* the caller could send the query to search.model itself */
};

struct message_found {
    const char *fault;   /* in the arguments, or "" */
    struct slice detail; /* of that */
    struct slice result; /* a uint32_t place for each tool, best first; or the JSON of CALL_LINT */
};
