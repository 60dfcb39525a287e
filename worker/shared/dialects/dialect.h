/* dialect.h: what one API must supply. A new one is a folder, and a line in apis.h. All JSON
 * that these functions are given has been scanned, and is an object. */
#pragma once
#include "worker/shared/dialects/answer.h"
#include "worker/shared/dialects/exchange.h"
#include "worker/shared/dialects/splice.h"

/* Adds events to the answer's `out`. Parts come one after the other, and the number of the open one
 * is reply.parts.count. */
struct stream_writer {
    void (*begin)(struct answer *answer);
    void (*open)(struct answer *answer, const struct llm_part *part);
    /* `inside` is a string without its quotes. Never called for a call that comes whole. */
    void (*add)(struct answer *answer, const struct llm_part *part, struct slice inside);
    void (*close)(struct answer *answer, const struct llm_part *part);
    void (*end)(struct answer *answer);
};

struct dialect {
    const char *paths[LLM_EMBED + 1];
    const char *version_header;
    bool needs_object_arguments;
    bool must_ask_for_usage; /* in a stream, by stream_options.include_usage */

    bool (*read_request)(struct slice body, struct llm_request *request, struct error *err);
    bool (*write_request)(const struct llm_request *request, struct buffer *out, struct error *err);

    /* These report through answer.h, failure too. */
    void (*read_reply)(struct answer *answer, struct slice body);
    void (*read_event)(struct answer *answer, struct slice event);
    void (*write_reply)(const struct answer *answer, struct buffer *out);
    const struct stream_writer *stream;

    /* To a caller of the same API: they copy, straighten quirks and note usage. */
    void (*pass_reply)(struct answer *answer, struct slice body);
    void (*pass_event)(struct answer *answer, struct slice event);
    /* Only for an API whose last event is [DONE], or the end of the body in its place. */
    void (*read_done)(struct answer *answer);
    void (*pass_done)(struct answer *answer);

    void (*write_error)(const struct llm_fault *fault, struct buffer *out);
    void (*write_error_event)(struct answer *answer, const struct llm_fault *fault);
};

/* Plain text as a fault, whose strings lie in `arena`. `code` may be NULL. */
struct llm_fault dialect_fault(struct arena *arena, unsigned status, const char *code,
                               struct slice message);

/* Begins an event and its object, up to the type. event_end closes both. */
void event_begin(struct buffer *out, const char *type);
void event_end(struct buffer *out);
/* A whole event, named after its JSON's `type` if that is given. */
void event_pass(struct buffer *out, struct slice type, struct slice json);
/* Names what the reply has left out, if anything. */
void put_omitted(struct buffer *out, const struct llm_reply *reply);
