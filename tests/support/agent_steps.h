/* agent_steps.h: what the tests of the agent loop share. In their JSON, ' stands for ". */
#pragma once
#include "tests/support/mock_model.h"
#include "tests/support/raw_http.h"
#include "tests/support/skills.h"

#define CALL(name, arguments) "{'name':'" name "','arguments':" arguments "}"
#define STEP(calls) "{'calls':[" calls "]},"
#define DONE "{'say':'done'}"

static inline const char *model_settings_of(struct mock_model mock, const char *type) {
    return format("providers: {p: {%s}}\nmodels: {default: [p/m]}\n",
                  mock_model_settings(mock, type));
}

static inline struct mock_model start_with_model(const char *type, const char *settings) {
    struct mock_model mock = mock_model_start("p");
    gateway_start(format("%s%s", model_settings_of(mock, type), settings));
    return mock;
}

static inline void script(struct mock_model mock, const char *steps) {
    mock_model_script(mock, JSON("[%s]", steps));
}

static inline struct reply run_as(const char *key, const char *params) {
    return ask_as(key, "run_agent", params);
}

static inline struct reply run_script(struct mock_model mock, const char *steps) {
    script(mock, steps);
    return run_as(NULL, "{'intent':'go'}");
}

static inline struct reply resume_as(const char *key, struct reply paused) {
    return run_as(key, format("{'run_id':'%s'}", text_at(paused.json, "result.run_id")));
}

static inline const char *assert_answered(struct reply reply) {
    cr_assert_str_eq(text_at(reply.json, "result.status"), "success", "%.3000s", reply.body);
    return text_at(reply.json, "result.answer");
}

static inline void assert_stopped(struct reply reply, const char *error_code, const char *reason) {
    assert_error(reply, error_code);
    cr_assert_str_eq(text_at(reply.json, "error.data.reason"), reason);
}

/* The text of a message in the last request to a Chat provider, counting from its end: 1 is last.
 */
static inline const char *told(struct mock_model mock, size_t from_end) {
    json_t *messages = at(mock_model_last(mock), "body.messages");
    return text_at(json_array_get(messages, json_array_size(messages) - from_end), "content");
}

/* The names of the tools in that request, each followed by a space. */
static inline const char *offered(struct mock_model mock) {
    json_t *tools = at(mock_model_last(mock), "body.tools");
    const char *names = "";
    for (size_t i = 0; i < json_array_size(tools); i++)
        names = format("%s%s ", names, text_at(json_array_get(tools, i), "function.name"));
    return names;
}

/* A tool that adds a line to data/NAME each time that it really runs. */
static inline void declare_counted(const char *name, const char *yaml) {
    site_write("data/README", "");
    site_declare(name, format("endpoint: {command: [sh, -c, 'echo x >>$SITE/data/%s; echo ran']}\n"
                              "sandbox: {write: [$SITE/data]}\n%s",
                              name, yaml));
}

static inline size_t times_run(const char *name) {
    return strlen(site_read(format("data/%s", name)) ?: "") / strlen("x\n");
}

/* Sends run_agent, and leaves the events to be read from the socket. */
static inline int run_streamed(const char *params) {
    int fd = raw_open();
    raw_send(fd,
             raw_post("/rpc", "Accept: text/event-stream\r\n",
                      JSON("{'jsonrpc':'2.0','id':1,'method':'run_agent','params':%s}", params)));
    return fd;
}
