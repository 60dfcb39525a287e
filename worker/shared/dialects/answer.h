/* answer.h: a reply in the making. A dialect's reader gives it fragments in any order, each under a
 * key of the reader's choosing. The part at the front goes to the caller's stream as it comes, and
 * the others wait for their turn. After the first failure nothing more is written. */
#pragma once
#include "worker/shared/dialects/fault.h"
#include "worker/shared/dialects/tools.h"

#define MAX_REPLY_PARTS 4096
#define TOO_MANY_PARTS "the provider's answer has more than 4096 parts"
#define NO_REASON_FOR_STOPPING "the provider's answer ended without a reason for stopping"

struct draft {
    struct llm_part part; /* its text is set once it is closed */
    struct draft *next;
    uint64_t key;
    struct buffer text; /* a string without its closing quote */
    size_t sent;
    unsigned inspections;
    bool is_open_to_caller, is_closed, is_malformed;
    bool ends_unannounced; /* it is taken to be over when it looks whole and another part follows */
};

/* Zeroed but for the first four members, it is ready. */
struct answer {
    struct buffer *out;
    const struct stream_writer *writer; /* NULL unless the caller's events are written from this */
    bool needs_object_arguments, wants_usage;

    struct arena arena;
    struct tool_map tools;
    struct llm_reply reply;
    struct llm_fault fault; /* its status is 0 while there is none */
    bool has_begun, has_passed_a_part, is_complete;
    uint64_t created;    /* seconds since 1970 */
    size_t text_bytes;   /* of output that has been kept */
    size_t passed_bytes; /* of output that has gone through unread */

    struct draft *drafts;
    size_t part_count;
    void *notes;                         /* the reader's own; see answer_notes */
    uint64_t event_count, written_calls; /* the writer's */
};

/* Only the first call counts, and any other function here makes one. Both may be absent. */
void answer_begin(struct answer *answer, struct slice id, struct slice model);
/* NULL if no part that is still open has this key. It is valid until the next answer_advance. */
struct draft *answer_find(struct answer *answer, uint64_t key);
struct draft *answer_open(struct answer *answer, uint64_t key, enum llm_part_kind kind);
struct draft *answer_find_or_open(struct answer *answer, uint64_t key, enum llm_part_kind kind);
/* Each copies its strings. A call keeps the first id and the first name that are not empty. */
void answer_add(struct answer *answer, struct draft *draft, struct slice string);
void answer_name_call(struct answer *answer, struct draft *call, struct slice id,
                      struct slice name);
void answer_seal(struct answer *answer, struct draft *thinking, enum llm_seal seal,
                 struct slice data);
/* Adds whatever of `whole` has not come in fragments. */
void answer_top_up(struct answer *answer, struct draft *draft, struct slice whole);
/* Notes that the reply lacks a kind of output; the second only if `container` is not empty. */
void answer_omit(struct answer *answer, struct slice kind);
void answer_omit_any(struct answer *answer, struct slice container, struct slice kind);
/* Writes what can be written by now. The exchange calls it after each event. */
void answer_advance(struct answer *answer);
/* Closes all parts, once reply.stop and reply.usage are known. */
void answer_end(struct answer *answer);

PRINTF(2, 3) void answer_fail(struct answer *answer, const char *format, ...);
void answer_fail_as_told(struct answer *answer, struct slice provider_error);
/* A copy for as long as the answer lives, counted towards its bound. */
struct slice answer_keep(struct answer *answer, struct slice value);
/* A string that no other reply has, for a provider that gives no id. */
struct slice answer_new_id(struct answer *answer, const char *prefix);
/* The same `size` bytes each time, zeroed at first. */
void *answer_notes(struct answer *answer, size_t size);
void drop_answer(struct answer *answer);
