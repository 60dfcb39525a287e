/* responses.h: OpenAI's Responses. The functions are those of dialect.h. */
#pragma once
#include "worker/shared/dialects/openai.h"

bool responses_read_request(struct slice body, struct llm_request *request, struct error *err);
bool responses_write_request(const struct llm_request *request, struct buffer *out,
                             struct error *err);
void responses_read_reply(struct answer *answer, struct slice body);
void responses_read_event(struct answer *answer, struct slice event);
void responses_write_reply(const struct answer *answer, struct buffer *out);
extern const struct stream_writer responses_stream;
void responses_pass_reply(struct answer *answer, struct slice body);
void responses_pass_event(struct answer *answer, struct slice event);
void responses_write_error_event(struct answer *answer, const struct llm_fault *fault);

/* Notes a response's usage. False if it has failed, and so has the answer. */
MUST_USE bool responses_note_outcome(struct answer *answer, struct slice response);
bool responses_is_last_event(struct slice type);
/* For an event of either kind that reports a failure. `response` may be absent. */
void responses_fail(struct answer *answer, struct slice response, struct slice event);
/* The text of a reasoning item, as one string, and the reverse. */
struct slice responses_thinking_text(struct arena *arena, struct slice summary,
                                     struct slice content);
void responses_put_summary(struct buffer *out, struct slice text);

#define ITEM_HINTS                                                                                 \
    IGNORED("type"), IGNORED("id"), IGNORED("status"), IGNORED("caller"),                          \
        IGNORED("internal_chat_message_metadata_passthrough")

bool responses_read_tool(struct reading *reading, struct slice tool);
/* The items additional_tools, tool_search_call and tool_search_output. */
bool responses_read_added_tools(struct reading *reading, struct slice item);
bool responses_read_search(struct reading *reading, struct slice item);
bool responses_read_found_tools(struct reading *reading, struct slice item);
