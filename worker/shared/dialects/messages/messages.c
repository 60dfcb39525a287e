#include "worker/shared/dialects/messages/messages.h"

const struct dialect messages_dialect = {
    .paths = { [LLM_GENERATE] = "/v1/messages", [LLM_COUNT_TOKENS] = "/v1/messages/count_tokens" },
    /* The later version refuses a temperature, which callers of the other APIs often set. */
    .version_header = "anthropic-version: 2023-06-01",
    .needs_object_arguments = true,
    .read_request = messages_read_request,
    .write_request = messages_write_request,
    .read_reply = messages_read_reply,
    .read_event = messages_read_event,
    .write_reply = messages_write_reply,
    .stream = &messages_stream,
    .pass_reply = messages_pass_reply,
    .pass_event = messages_pass_event,
    .write_error = messages_write_error,
    .write_error_event = messages_write_error_event,
};
