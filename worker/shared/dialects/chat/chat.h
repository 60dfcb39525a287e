/* chat.h: OpenAI's Chat Completions, and the servers that imitate it. The functions are those of
 * dialect.h. */
#pragma once
#include "worker/shared/dialects/openai.h"

bool chat_read_request(struct slice body, struct llm_request *request, struct error *err);
bool chat_write_request(const struct llm_request *request, struct buffer *out, struct error *err);
void chat_read_reply(struct answer *answer, struct slice json);
void chat_read_event(struct answer *answer, struct slice event);
void chat_write_reply(const struct answer *answer, struct buffer *out);
extern const struct stream_writer chat_stream;
void chat_pass_reply(struct answer *answer, struct slice json);
void chat_pass_event(struct answer *answer, struct slice event);
void chat_write_error_event(struct answer *answer, const struct llm_fault *fault);
void chat_pass_done(struct answer *answer);

/* A chunk or a whole reply. */
struct chat_body {
    struct slice id, model, choices, usage;
};
/* Notes its usage. False if it is an error, with which the answer has then failed. */
MUST_USE bool chat_read_body(struct answer *answer, struct slice json, struct chat_body *body);
void chat_read_finish(struct answer *answer, struct slice reason);

/* An item of `tool_calls`. */
struct chat_fragment {
    struct slice index, id, type, function, name;
    struct slice arguments; /* a string, though some servers send the object itself */
};
struct chat_fragment chat_read_fragment(struct answer *answer, struct slice item);

struct chat_call {
    uint64_t choice, index, id_hash; /* as the provider gave them */
    size_t number;                   /* from 0, within its choice */
    bool is_new, has_name, has_arguments, is_custom;
};
struct chat_notes {
    struct chat_call *calls;
    size_t call_count;
    uint64_t begun[2], finished[2]; /* a bit for each choice */
};
/* The call that a fragment belongs to, however the server numbers them. */
struct chat_call *chat_find_call(struct answer *answer, uint64_t choice,
                                 const struct chat_fragment *fragment);
