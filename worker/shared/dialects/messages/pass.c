/* Messages to a caller of the same API. The official SDK skips an event without a name, and throws
 * on a message without usage, so those are supplied. */
#include "worker/shared/dialects/messages/messages.h"

void messages_pass_reply(struct answer *answer, struct slice body) {
    struct slice content, usage, error;
    PICK_MEMBERS(body, MEMBER("content", &content, AN_ARRAY), MEMBER("usage", &usage, AN_OBJECT),
                 MEMBER("error", &error, AN_OBJECT | A_STRING));
    messages_read_usage(usage, &answer->reply.usage);
    answer->passed_bytes = content.size;
    if (error.data)
        answer_fail_as_told(answer, body);
    else if (!content.data)
        answer_fail(answer, "the provider's answer has no `content`");
    buffer_add(answer->out, body);
}

static void add_with_usage(struct buffer *out, struct slice object, struct llm_usage *usage) {
    struct slice given;
    PICK_MEMBERS(object, MEMBER("usage", &given, AN_OBJECT));
    messages_read_usage(given, usage);
    SPLICE(out, object, CHANGE_IF(!given.data, "usage", SLICE("{\"output_tokens\":0}")));
}

void messages_pass_event(struct answer *answer, struct slice event) {
    struct slice type, message, delta;
    PICK_MEMBERS(event, MEMBER("type", &type, A_STRING), MEMBER("delta", &delta, AN_OBJECT),
                 MEMBER("message", &message, AN_OBJECT));
    struct llm_reply *reply = &answer->reply;
    scoped(buffer) struct buffer straight = { 0 };
    if (span_is(type, "content_block_delta")) {
        struct slice text, thinking, arguments;
        PICK_MEMBERS(delta, MEMBER("text", &text, A_STRING),
                     MEMBER("thinking", &thinking, A_STRING),
                     MEMBER("partial_json", &arguments, A_STRING));
        answer->passed_bytes += inside_of(either(text, either(thinking, arguments))).size;
    } else if (span_is(type, "message_start") && message.data) {
        scoped(buffer) struct buffer inner = { 0 };
        add_with_usage(&inner, message, &reply->usage);
        SPLICE(&straight, event, CHANGE("message", buffer_slice(&inner)));
        reply->usage.is_known = false;
        answer->has_begun = true;
    } else if (span_is(type, "content_block_start")) {
        answer->has_passed_a_part = true;
    } else if (span_is(type, "message_delta")) {
        add_with_usage(&straight, event, &reply->usage);
    } else if (span_is(type, "error")) {
        answer_fail_as_told(answer, event);
    } else if (span_is(type, "message_stop")) {
        answer->is_complete = answer->has_begun;
    }
    if (answer->has_begun && !answer->fault.status)
        event_pass(answer->out, type, straight.size ? buffer_slice(&straight) : event);
}
