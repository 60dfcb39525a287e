/* revision.h: the revisions of MCP that we speak, and words that several of them share. */
#pragma once
#include "common/buffer.h"

#define META(name) "io.modelcontextprotocol/" name

enum revision {
    REVISION_UNKNOWN,
    REVISION_2024_11_05,
    REVISION_2025_03_26, /* audio, batches */
    REVISION_2025_06_18, /* resource links, structured content, forms; no batches */
    REVISION_2025_11_25, /* richer forms, URL elicitation, tools in sampling */
    REVISION_STATELESS,
    REVISION_COUNT
};

enum revision revision_named(struct slice name);
enum revision revision_in(struct slice string); /* from a span */
const char *revision_name(enum revision revision);
void revision_put_all(struct buffer *out, const char *key); /* newest first */

/* From 1 for "debug" upwards. 0 for any other span, and for "send no logs". */
unsigned log_level_in(struct slice string);
const char *log_level_name(unsigned level);
#define LOG_LEVEL_INFO 2
#define LOG_LEVELS "debug, info, notice, warning, error, critical, alert or emergency"
