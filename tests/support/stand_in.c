#include "tests/support/stand_in.h"

#include "tests/support/loopback.h"

#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS 4000
#define USAGE "'usage':{'prompt_tokens':10,'completion_tokens':5,'total_tokens':15}"
#define CHUNK "data: {'id':'c','object':'chat.completion.chunk','created':1,'model':'m',"

struct stand_in stand_in_open(void) {
    unsigned port;
    int listener = loopback_reserve(&port);
    cr_assert_eq(listen(listener, 64), 0);
    return (struct stand_in){ listener, format("http://127.0.0.1:%u", port) };
}

const char *stand_in_declared(struct stand_in provider, const char *name, const char *more) {
    return format("  %s: {base_url: '%s/v1', api_key: " PROVIDER_KEY ", %s}\n", name, provider.url,
                  more);
}

static bool read_more(int fd, struct buffer *bytes) {
    ssize_t size =
        raw_is_readable(fd, PATIENCE_MS) ? read(fd, buffer_reserve(bytes, KiB(64)), KiB(64)) : 0;
    bytes->size += (size_t)MAX(size, 0);
    return size > 0;
}

const char *stream_until(int fd, const char *text) {
    scoped(buffer) struct buffer bytes = { 0 };
    for (size_t seen = 0; !strstr(buffer_text(&bytes) + seen, text);) {
        seen = bytes.size - MIN(bytes.size, strlen(text));
        cr_assert(read_more(fd, &bytes), "no '%s' in: %.2000s", text, buffer_text(&bytes));
    }
    return format("%s", buffer_text(&bytes));
}

struct heard stand_in_hear(struct stand_in provider) {
    cr_assert(raw_is_readable(provider.listener, PATIENCE_MS), "%s was not asked", provider.url);
    struct heard heard = { .fd = accept4(provider.listener, NULL, NULL, SOCK_CLOEXEC) };
    const char *start = stream_until(heard.fd, "\r\n\r\n"), *rest = strstr(start, "\r\n\r\n") + 4;
    heard.head = format("%.*s", (int)(rest - start), start);
    size_t size =
        strtoul(header_of((struct reply){ .headers = heard.head }, "Content-Length"), NULL, 10);
    scoped(buffer) struct buffer body = { 0 };
    for (buffer_add_text(&body, rest); body.size < size;)
        cr_assert(read_more(heard.fd, &body));
    heard.body = format("%s", buffer_text(&body));
    heard.json = parse_json(heard.body);
    return heard;
}

void assert_unasked(struct stand_in provider) {
    cr_assert_not(raw_is_readable(provider.listener, 0), "%s was asked", provider.url);
}

void stand_in_answer(struct heard heard, unsigned status, const char *headers, const char *json) {
    raw_send(heard.fd, format("HTTP/1.1 %u -\r\nContent-Type: application/json\r\n"
                              "Connection: close\r\nContent-Length: %zu\r\n%s\r\n%s",
                              status, strlen(json), headers, with_double_quotes(json)));
    close(heard.fd);
}

void stand_in_say(struct heard heard, const char *text) {
    stand_in_answer(heard, 200, "",
                    format("{'id':'c','object':'chat.completion','created':1,'model':'m','choices':"
                           "[{'index':0,'message':{'role':'assistant','content':'%s'},"
                           "'finish_reason':'stop'}]," USAGE "}",
                           text));
}

void stand_in_stream(struct heard heard) {
    raw_send(heard.fd, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n");
    stand_in_chunk(heard, "'role':'assistant'");
}

void stand_in_chunk(struct heard heard, const char *delta) {
    raw_send(heard.fd,
             with_double_quotes(format(CHUNK "'choices':[{'index':0,'delta':{%s}}]}\n\n", delta)));
}

void stand_in_finish(struct heard heard) {
    raw_send(heard.fd,
             with_double_quotes(
                 CHUNK "'choices':[{'index':0,'delta':{},'finish_reason':'stop'}]}\n\n" CHUNK
                       "'choices':[]," USAGE "}\n\ndata: [DONE]\n\n"));
    close(heard.fd);
}

int model_post(const char *key, const char *path, const char *headers, const char *json) {
    int fd = raw_open();
    const char *credential = key ?: gateway.agent_key;
    raw_send(fd, format("POST %s HTTP/1.1\r\nHost: localhost\r\n%s%sContent-Length: %zu\r\n\r\n%s",
                        path, *credential ? format("Authorization: Bearer %s\r\n", credential) : "",
                        headers, strlen(json), with_double_quotes(json)));
    return fd;
}

#define QUESTION "{'model':'%s','messages':[{'role':'user','content':'Hello'}]"

int model_ask(const char *key, const char *model) {
    return model_post(key, CHAT_PATH, "", format(QUESTION "}", model));
}

int model_ask_for_stream(const char *key, const char *model) {
    return model_post(key, CHAT_PATH, "", format(QUESTION ",'stream':true}", model));
}

struct reply model_reply(int fd) {
    struct reply reply = raw_receive(fd);
    close(fd);
    return reply;
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

json_t *model_record(size_t count) {
    const char *lines;
    EVENTUALLY(count_lines(lines = TOOLGATE("audit", "export", "--method", "call_model").out) >=
               count);
    const char *last = memrchr(lines, '\n', strlen(lines) - 1);
    return parse_json(last ? last + 1 : lines);
}
