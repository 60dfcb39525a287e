#include "worker/shared/dialects/chat/chat.h"

const struct dialect chat_dialect = {
    .paths = { [LLM_GENERATE] = "/chat/completions", [LLM_EMBED] = "/embeddings" },
    .must_ask_for_usage = true,
    .read_request = chat_read_request,
    .write_request = chat_write_request,
    .read_reply = chat_read_reply,
    .read_event = chat_read_event,
    .write_reply = chat_write_reply,
    .stream = &chat_stream,
    .pass_reply = chat_pass_reply,
    .pass_event = chat_pass_event,
    .read_done = answer_end,
    .pass_done = chat_pass_done,
    .write_error = openai_write_error,
    .write_error_event = chat_write_error_event,
};
