/* stand_in.h: a provider of models that the test itself plays, step by step, and a caller of
 * models on a bare socket. In every JSON text here, ' stands for ". */
#pragma once
#include "tests/support/access_steps.h"
#include "tests/support/raw_http.h"

#define PROVIDER_KEY "sk-of-the-provider"
#define CHAT_PATH "/v1/chat/completions"
#define MESSAGES_PATH "/v1/messages"

struct stand_in {
    int listener;
    const char *url; /* without a path */
};

struct heard {
    int fd;
    const char *head, *body;
    json_t *json;
};

struct stand_in stand_in_open(void);
/* Its entry in `providers`, with `more` members. */
const char *stand_in_declared(struct stand_in provider, const char *name, const char *more);
/* Waits for a request, on a new connection. */
struct heard stand_in_hear(struct stand_in provider);
void assert_unasked(struct stand_in provider);
/* These two hang up. Each of `headers` ends with CR LF. */
void stand_in_answer(struct heard heard, unsigned status, const char *headers, const char *json);
void stand_in_say(struct heard heard, const char *text); /* for 10 tokens in and 5 out */
/* Begins a stream, which lasts until `heard.fd` is closed. */
void stand_in_stream(struct heard heard);
void stand_in_chunk(struct heard heard, const char *delta);
void stand_in_finish(struct heard heard); /* likewise for 10 and 5; and hangs up */

/* Each returns its connection. `key` is NULL for the agent's. */
int model_post(const char *key, const char *path, const char *headers, const char *json);
int model_ask(const char *key, const char *model);
int model_ask_for_stream(const char *key, const char *model);
struct reply model_reply(int fd); /* and closes it */
/* What has come by the time `text` has; it is still in HTTP's chunks. */
const char *stream_until(int fd, const char *text);
#define STREAM_END "\r\n0\r\n\r\n"

/* The newest record of a model call, once there are `count`. */
json_t *model_record(size_t count);
