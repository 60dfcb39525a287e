#include "worker/shared/dialects/screening.h"

static bool is_like(struct slice name, const char *word) {
    return name.size == strlen(word) && strncasecmp(name.data, word, name.size) == 0;
}

/* Some servers take these for the model or the stream, and those written in Go ignore case. A
 * caller could then reach a model that it may not use, or go uncounted. */
static bool check_name(struct slice key, struct error *err) {
    static const char *const ours[] = { "model", "stream", "stream_options" };
    static const char *const routes[] = { "models", "fallbacks", "deployment_id" };
    scoped(buffer) struct buffer spare = { 0 };
    struct slice name = span_characters(key, &spare);
    bool is_refused = false;
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        is_refused |= is_like(name, ours[i]) && !slice_is(name, ours[i]);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        is_refused |= is_like(name, routes[i]);
    return !is_refused ||
           fail(err, ERR_INVALID_REQUEST,
                "%.*s is not passed on: the gateway chooses the model by `model`, and how it "
                "answers by `stream`",
                SLICE_ARGS(key));
}

/* A tool that the provider runs may name a model of its own, as Anthropic's advisor does. */
static bool check_tools(struct slice tools, struct error *err) {
    size_t index = 0;
    for (struct span_walk walk = span_walk(tools); span_next(&walk); index++)
        if (has_text(span_member(walk.value, "model")))
            return fail(err, ERR_INVALID_REQUEST,
                        "$.tools[%zu].model is not passed on: a call may use only the model that "
                        "its own `model` names",
                        index);
    return true;
}

static bool check_member(struct slice key, struct slice value, struct error *err) {
    if (span_is(key, "background") && is_true(value))
        return fail(err, ERR_INVALID_REQUEST,
                    "$.background is not passed on: its tokens could not be counted, nor its "
                    "answer fetched; use `stream`");
    return span_is(key, "tools") ? check_tools(value, err) : check_name(key, err);
}

bool screen_request(struct slice body, struct llm_options *options, struct error *err) {
    if (span_kind(body) != SPAN_OBJECT)
        return fail(err, ERR_INVALID_REQUEST, "the request must be a JSON object");
    for (struct span_walk walk = span_walk(body); span_next(&walk);) {
        if (!check_member(walk.key, walk.value, err))
            return false;
        if (span_is(walk.key, "stream") && span_kind(walk.value) != SPAN_NULL)
            options->stream = walk.value;
        if (span_is(walk.key, "stream_options") && span_kind(walk.value) == SPAN_OBJECT)
            options->stream_options = walk.value;
    }
    /* A provider may take 1 or "yes" for true, and stream without telling its usage. */
    return !options->stream.data || span_kind(options->stream) == SPAN_BOOLEAN ||
           fail(err, ERR_INVALID_REQUEST, "$.stream must be true or false");
}
