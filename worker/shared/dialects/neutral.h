/* neutral.h: a request to a model and its reply, in the one form that every API is read into and
 * written from. Each slice is a JSON value as it stood on the wire, so a string has its quotes and
 * escapes and long text is never decoded; one that is absent has no data. */
#pragma once
#include "common/arena.h"

enum llm_part_kind {
    LLM_TEXT,
    LLM_REFUSAL,
    LLM_IMAGE,
    LLM_DOCUMENT,
    LLM_THINKING,
    LLM_CALL,
    LLM_RESULT,
};

/* What a provider gave with its thinking, and must be given back. */
enum llm_seal {
    LLM_UNSEALED,
    LLM_SIGNED,
    LLM_REDACTED,
    LLM_ENCRYPTED
};

struct llm_parts {
    struct llm_part *items;
    size_t count;
};

struct llm_part {
    enum llm_part_kind kind;
    enum llm_seal seal;
    bool is_custom; /* a call of a tool that takes free text: its arguments are {"input": TEXT} */
    bool is_search; /* a call of the tool by which a Responses client finds more tools */
    bool is_error;  /* a result that is one, or a call that was cut short */
    /* For a call, a string that holds the arguments. A model may have made them anything. */
    struct slice text;
    struct slice id;   /* of a call, the call that a result answers, or encrypted thinking */
    struct slice name; /* of a called tool, or a document */
    struct slice space;
    struct slice data;            /* base64 of an image or a document, or thinking's seal */
    struct slice media_type, url; /* the one beside `data`, the other in its place */
    struct slice detail;          /* of an image */
    struct llm_parts content;     /* of a result */
};

#define EACH_PART(part, parts)                                                                     \
    for (const struct llm_part *(part) = (parts).items;                                            \
         (part) && (part) < (parts).items + (parts).count; (part)++)

enum llm_role {
    LLM_SYSTEM,
    LLM_USER,
    LLM_ASSISTANT
};

struct llm_message {
    enum llm_role role; /* results are the user's */
    struct llm_parts parts;
};

struct llm_tool {
    struct slice name, space, description, schema;
    bool is_strict, is_custom, is_search;
    struct slice syntax, grammar; /* of a custom tool */
};

enum llm_choice {
    LLM_CHOICE_UNSAID,
    LLM_AUTO,
    LLM_NO_TOOL,
    LLM_SOME_TOOL,
    LLM_THIS_TOOL
};
enum llm_format {
    LLM_FREE_TEXT,
    LLM_ANY_JSON,
    LLM_JSON_SCHEMA
};

/* Zeroed, it is empty. Its arrays lie in `arena`, and are built with ARENA_PUSH. */
struct llm_request {
    struct arena arena;
    struct slice model;
    struct llm_message *messages;
    size_t message_count;
    struct llm_tool *tools;
    size_t tool_count;
    enum llm_choice choice;
    struct slice chosen_tool;
    bool is_one_call_at_a_time;
    enum llm_format format;
    struct slice schema, schema_name, schema_description;
    bool is_schema_strict;
    struct slice effort; /* "none" turns thinking off */
    bool shows_thinking;
    uint64_t max_tokens; /* 0 when unsaid */
    struct slice temperature, top_p, top_k, verbosity;
    struct slice stop; /* an array */
    bool is_streamed;
};

enum llm_stop {
    LLM_UNFINISHED,
    LLM_FINISHED,
    LLM_STOP_SEQUENCE,
    LLM_WANTS_TOOLS,
    LLM_OUT_OF_TOKENS, /* the last call may be cut short, and must not be run */
    LLM_REFUSED,
};

struct llm_usage {
    uint64_t input, output; /* all of each; the rest are shares of these */
    uint64_t cache_read, cache_written, reasoning;
    bool is_known;                                /* whether the provider has said */
    uint64_t compaction_input, compaction_output; /* which Messages leaves out of its totals */
};

struct llm_reply {
    struct slice id, model;
    struct llm_parts parts; /* as they are, an assistant's message in the next request */
    enum llm_stop stop;
    struct slice stop_sequence;
    struct llm_usage usage;
    struct strings omitted; /* kinds of output that have no neutral form, as plain text */
};

/* Plain text as a JSON string, and the reverse, with a NUL after it. */
struct slice llm_quote(struct arena *arena, struct slice text);
struct slice llm_unquote(struct arena *arena, struct slice string);

/* Adds a part to the last message if that has this role, or else to a new one. */
struct llm_part *llm_add_part(struct llm_request *request, enum llm_role role,
                              enum llm_part_kind kind);
bool llm_has(struct llm_parts parts, enum llm_part_kind kind);
const char *llm_role_name(enum llm_role role);
void drop_llm_request(struct llm_request *request);
