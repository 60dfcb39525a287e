/* mock_model.h: a model provider on loopback that speaks Chat Completions, Responses and Messages,
 * embeddings and token counting. It answers 401 without MOCK_MODEL_KEY, and 400 to what a real one
 * would refuse: a bad name, a call without its result, a seal that it did not make.
 *
 * A request takes the next step of its script. Once that is empty, a last message of `do {STEP}` is
 * its own step; a tool's result is answered with "got: RESULT", and all else with "echo: TEXT".
 *
 *     "say": TEXT   "think": TEXT (sealed; may be empty)   "cut": true (out of tokens)
 *     "calls": [{"name": NAME, "arguments": OBJECT, or a string that is sent as it is}]
 *     "usage": [IN, OUT] (11 and 7 by default)             "always": true (the step is kept)
 *     "status": N   "headers": {...}   "body": JSON, or a string   "events": [RAW TEXT, ...]
 *     "hold": PLACE (until released)   "die": PLACE (hangs up)
 *     "error": PLACE (an error event)  "end": PLACE (ends the body properly, but early)
 *
 * A place is "head" (before any byte), "start" (after the opening event) or "middle". */
#pragma once
#include "tests/support/site.h"

#define MOCK_MODEL_KEY "mock-provider-secret"

struct mock_model {
    const char *name; /* its files are in the site's mock_models/NAME: script, journal, released */
    unsigned port;
    pid_t pid;
};

struct mock_model mock_model_start(const char *name); /* it ends with the test */
/* The members of a provider's settings, for `type` "openai", "responses" or "anthropic":
 * "type: openai, base_url: '...', api_key: ...". */
const char *mock_model_settings(struct mock_model mock, const char *type);
void mock_model_script(struct mock_model mock, const char *steps); /* a JSON array */
void mock_model_release(struct mock_model mock);                   /* all holds, from now on */

/* An array of {target, headers (in lower case), body, raw}. */
json_t *mock_model_requests(struct mock_model mock);
json_t *mock_model_last(struct mock_model mock);
/* Those as lines, and {event}: "holding", "client left", or "refused" with `why`. */
const char *mock_model_journal(struct mock_model mock);
void mock_model_await(struct mock_model mock, const char *part);
